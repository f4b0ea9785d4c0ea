import { accountsOf } from './accounts.js';
import type { Evidence } from './evidence.js';
import { byId, repeats } from './groups.js';

export function* doubleCharges({ books, reservations }: Evidence): Iterable<string> {
  for (const [id, count] of repeats(books.charges, ({ reservationId }) => reservationId)) {
    yield `Reservation ${id} was charged ${count} times.`;
  }
  for (const [key, count] of repeats(books.charges, ({ idempotencyKey }) => idempotencyKey)) {
    yield `Idempotency key ${key} was charged ${count} times.`;
  }
  for (const [phone, count] of repeats(reservations, ({ driver }) => driver.phone)) {
    yield `One request, from ${phone}, made ${count} reservations.`;
  }
}

export function* lostMoney(evidence: Evidence): Iterable<string> {
  const { charges, refunds } = evidence.books;
  const known = byId(evidence.reservations);
  for (const { id, reservationId } of [...charges, ...refunds]) {
    if (!known.has(reservationId ?? '')) yield `The gateway's ${id} belongs to no reservation.`;
  }
  const unfailed = refunds.filter(({ status }) => status !== 'failed');
  for (const [id, count] of repeats(unfailed, ({ refundId }) => refundId)) {
    yield `Refund ${id} was paid ${count} times.`;
  }

  for (const { shown, costMinor, chargedMinor, offlineMinor, refundedMinor } of accountsOf(evidence)) {
    const paidMinor = chargedMinor + offlineMinor;
    if (paidMinor - refundedMinor + shown.dueMinor - shown.refundingMinor !== costMinor) {
      yield `Reservation ${shown.id} should cost ${costMinor}, but ${paidMinor} was paid and ${refundedMinor} refunded, with ${shown.dueMinor} due and ${shown.refundingMinor} being refunded.`;
    }
    if (chargedMinor > 0 && shown.status === 'CANCELLED' && !evidence.told.cancellations.includes(shown.id)) {
      yield `Reservation ${shown.id} was charged, and then cancelled though nobody asked.`;
    }
    if (shown.paidMinor !== paidMinor || shown.refundedMinor !== refundedMinor) {
      yield `Reservation ${shown.id} shows ${shown.paidMinor} paid and ${shown.refundedMinor} refunded, but it was ${paidMinor} and ${refundedMinor}.`;
    }
  }
}
