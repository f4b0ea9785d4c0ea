import type { AttentionView } from '../../../domain/attention/items.js';
import type { ReservationView } from '../../../domain/reservations/view.js';
import type { TicketView } from '../../../domain/tickets/view.js';
import type { Books } from '../../../sandbox/types.js';

/** Three witnesses: the providers' books, what the API shows in the end, and what callers were told on the way. */
export interface Evidence {
  books: Pick<Books, 'charges' | 'refunds' | 'confirms' | 'messages'>;
  reservations: ShownReservation[];
  tickets: ShownTicket[];
  /** For each ticket, those whose answers its timeline shows. */
  answeredBy: Record<string, string[]>;
  /** The open items. */
  attention: Pick<AttentionView, 'kind' | 'reservationId' | 'ticketId' | 'amountMinor'>[];
  /** What the API offers in the end, for each stay that was asked for. */
  availability: (Stay & { free: number })[];
  /** Each lot's spots, as the run set them up. */
  spots: Record<string, string[]>;
  told: Told;
}

export interface Stay {
  lotId: string;
  startsAt: string;
  endsAt: string;
}

export interface ShownExecution {
  status: ReservationView['execution']['status'];
  steps: ReservationView['execution']['steps'];
  waitingFor: { deadline: string }[];
}

/** Every booking has a driver of its own, so a message's recipient says which booking it is about. */
export type ShownReservation = Stay & { execution: ShownExecution } & Pick<
    ReservationView,
    | 'id'
    | 'status'
    | 'reason'
    | 'spot'
    | 'driver'
    | 'amountMinor'
    | 'paidMinor'
    | 'refundedMinor'
    | 'refundingMinor'
    | 'dueMinor'
    | 'paymentUrl'
  >;

export type ShownTicket = { execution: ShownExecution } & Pick<
  TicketView,
  'id' | 'status' | 'reservationId' | 'refundMinor' | 'approver' | 'customer'
>;

/** The definite answers that callers got, oldest first. */
export interface Told {
  bookings: Pick<ShownReservation, 'id' | 'status' | 'spot' | 'amountMinor'>[];
  /** `released` names the reservations known to have given up their spot before the caller asked. */
  soldOut: (Stay & { released: string[] })[];
  /** Bookings whose caller did not wait for the outcome, and was not refused. */
  leftEarly: string[];
  cancellations: string[];
  gatePayments: { reservationId: string; amountMinor: number }[];
  events: { messageId: string; key: string; amountMinor: number; matched: string[]; duplicate: boolean }[];
  tickets: string[];
  /** With the ticket's status as the answer gave it. */
  decisions: { ticketId: string; approver: string; isAccepted: boolean; status: ShownTicket['status'] }[];
}

export function nothingTold(): Told {
  return {
    bookings: [],
    soldOut: [],
    leftEarly: [],
    cancellations: [],
    gatePayments: [],
    events: [],
    tickets: [],
    decisions: [],
  };
}

export function wasBooked({ execution }: ShownReservation): boolean {
  return execution.steps.some(({ name, status }) => name === 'confirm' && status === 'COMPLETED');
}

export function isDecided({ status }: Pick<ShownTicket, 'status'>): boolean {
  return status !== 'AWAITING_APPROVAL' && status !== 'ESCALATED';
}

export function isFinished({ execution }: { execution: ShownExecution }): boolean {
  return execution.status === 'COMPLETED' || execution.status === 'FAILED';
}
