/** A workflow run that the stored state calls for. Its only argument is the id. */
export interface Run {
  workflow:
    'reserveAndPrepay' | 'cancelReservation' | 'voidPayment' | 'refund' | 'collectByLink' | 'ticketApproval';
  id: string;
}

export type Signal =
  { name: 'waitClosed'; waitId: string } | { name: 'cancelRequested' } | { name: 'paymentArrived' };

export function workflowIdOf({ workflow, id }: Run): string {
  return `${workflow}-${id}`;
}

export function sagaOf(reservation: { id: string }): Run {
  return { workflow: 'reserveAndPrepay', id: reservation.id };
}
