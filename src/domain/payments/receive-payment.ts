import type { Change } from '../change.js';
import type { LedgerEntry, Reservation } from '../db/schema.js';
import { tellMoneyGoesBack } from '../messages/driver-messages.js';
import { orderRefund, returnSurplus } from '../refunds/orders.js';
import { complete } from '../reservations/confirm.js';
import { sagaOf } from '../runs.js';
import { matchEvent, type IncomingEvent, type MatchRules } from '../waits/events.js';
import { dueMinor } from './balance.js';
import { appendToLedger, recount } from './ledger.js';

export const PAYMENT_CONFIRMED = 'payment.confirmed';

export type Payment = Pick<LedgerEntry, 'id' | 'method' | 'amountMinor' | 'currency' | 'reference'>;

/**
 * Enters money into a locked reservation's books, and sends back whatever it cannot use.
 * Returns nothing if this payment was entered before.
 */
export async function receivePayment(
  change: Change,
  reservation: Reservation,
  payment: Payment,
): Promise<Reservation | undefined> {
  if (!(await enter(change, reservation, payment))) return undefined;
  const credited = await recount(change, reservation.id);
  const { refunds, balanced } = await returnSurplus(change, credited, `surplus:${payment.id}`, payment.id);
  for (const refund of refunds) tellMoneyGoesBack(change, balanced, refund);
  return balanced.status === 'PAY_AT_GATE' && dueMinor(balanced) === 0
    ? complete(change, balanced)
    : balanced;
}

/** Enters money that came too late or in the wrong amount, and sends all of it back. */
export async function turnPaymentAway(
  change: Change,
  reservation: Reservation,
  payment: Payment,
  why: 'late' | 'mismatched',
): Promise<boolean> {
  if (!(await enter(change, reservation, payment))) return false;
  const refund = await orderRefund(
    change,
    reservation.id,
    payment,
    payment.amountMinor,
    `${why}:${payment.id}`,
  );
  await recount(change, reservation.id);
  if (refund) tellMoneyGoesBack(change, reservation, refund);
  return true;
}

/** Tells the saga of a payment that it did not see itself. Returns true if a wait took the event. */
export async function announcePayment(
  change: Change,
  reservation: Reservation,
  event: IncomingEvent,
  rules: MatchRules,
): Promise<boolean> {
  const wait = await matchEvent(change, event, rules);
  // With no wait open, the saga may be backing off between two looks at the gateway.
  if (!wait && reservation.status === 'PAYMENT_PENDING') {
    change.signal(sagaOf(reservation), { name: 'paymentArrived' });
  }
  return wait !== undefined;
}

async function enter(change: Change, { id: reservationId }: Reservation, payment: Payment): Promise<boolean> {
  const { id, ...details } = payment;
  const isNew = await appendToLedger(change, { ...payment, reservationId, paymentId: id, kind: 'payment' });
  if (isNew) change.note(reservationId, 'payment.received', details);
  return isNew;
}
