import type { Evidence, ShownReservation } from './evidence.js';
import { groupBy, sumOf } from './groups.js';

/** One reservation's money, worked out without Holdfast's own sums. */
export interface Account {
  shown: ShownReservation;
  costMinor: number;
  chargedMinor: number;
  /** Paid at the gate or through another provider, so only a person can return it. */
  offlineMinor: number;
  refundedMinor: number;
}

export function accountsOf({ books, reservations, tickets, told }: Evidence): Account[] {
  const about = ({ reservationId }: { reservationId: string | null }): string | null => reservationId;
  const charges = groupBy(books.charges, about);
  const refunds = groupBy(
    books.refunds.filter(({ status }) => status === 'succeeded'),
    about,
  );
  const grants = groupBy(
    tickets.filter(({ status }) => status === 'APPROVED'),
    about,
  );
  const offline = groupBy([...told.gatePayments, ...externalPayments(told)], about);

  return reservations.map((shown) => {
    const grantedMinor = sumOf(grants.get(shown.id), ({ refundMinor }) => refundMinor);
    return {
      shown,
      // Every stay in a run is days away, so cancelling is free.
      costMinor: shown.status === 'CANCELLED' ? 0 : Math.max(0, shown.amountMinor - grantedMinor),
      chargedMinor: sumOf(charges.get(shown.id), ({ amount }) => amount),
      offlineMinor: sumOf(offline.get(shown.id), ({ amountMinor }) => amountMinor),
      refundedMinor: sumOf(refunds.get(shown.id), ({ amount }) => amount),
    };
  });
}

/** One payment for each message, however often it was posted. */
export function externalPayments({
  events,
}: Evidence['told']): { reservationId: string; amountMinor: number }[] {
  const distinct = new Map(events.map((event) => [event.messageId, event]));
  return [...distinct.values()].map(({ key, amountMinor }) => ({ reservationId: key, amountMinor }));
}
