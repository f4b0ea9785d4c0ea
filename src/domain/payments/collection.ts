import type { Change } from '../change.js';
import type { Reservation } from '../db/schema.js';
import { Refusal } from '../refusal.js';
import { bookPayAtGate } from '../reservations/confirm.js';
import {
  isBooked,
  lockReservation,
  refuseIfCancelled,
  updateReservation,
} from '../reservations/reservation.js';
import { findWait, handleOf, openWait, type WaitHandle } from '../waits/waits.js';
import { findLiveAttempt, paymentWaitId, type PaymentState } from './attempts.js';
import { dueMinor, keptMinor } from './balance.js';
import { PAYMENT_CONFIRMED } from './receive-payment.js';

/** Where the saga's charge step stands. */
export type PaymentProgress =
  /** Paid, or booked to be paid at the gate. */
  | { state: 'SETTLED' }
  | { state: 'AWAITING_PAYER'; wait: WaitHandle }
  /** Money may or may not have moved: only the gateway can say. */
  | { state: 'UNKNOWN' };

export const SETTLED: PaymentProgress = { state: 'SETTLED' };
export const UNKNOWN: PaymentProgress = { state: 'UNKNOWN' };

export function isSettled(reservation: Reservation): boolean {
  return isBooked(reservation) || dueMinor(reservation) === 0;
}

/** True once nothing more may be charged: what is open must be voided instead. */
export function mustStopCharging({ reservation, attempt, waitStatus }: PaymentState, now: Date): boolean {
  // A card deserves its first try even if the engine was down until after the deadline.
  const isUntriedCard = reservation.status === 'HELD' && reservation.paymentMethod === 'card';
  return (
    now >= (isUntriedCard ? reservation.endsAt : reservation.payBy) ||
    (waitStatus !== null && waitStatus !== 'OPEN') ||
    keptMinor(reservation) > 0 ||
    attempt?.status === 'PAID' ||
    (attempt?.isVoidOrdered ?? false)
  );
}

/** Opens the payment wait, on the deadline that was stored at booking. */
export async function awaitPayer(
  change: Change,
  id: string,
  payerUrl: string | null,
): Promise<PaymentProgress> {
  const reservation = await lockReservation(change, id);
  refuseIfCancelled(reservation);
  if (isBooked(reservation)) return SETTLED;
  // An external payment that came early is taken by the wait, like any other early event.
  if (isSettled(reservation) && reservation.paymentMethod !== 'external') return SETTLED;
  if (reservation.status === 'HELD') await updateReservation(change, id, { status: 'PAYMENT_PENDING' });
  if (payerUrl) {
    await change.tx
      .updateTable('paymentAttempts')
      .set({ payerUrl })
      .where('reservationId', '=', id)
      .where('status', '=', 'OPEN')
      .execute();
  }
  const wait = await openWait(change, {
    id: paymentWaitId(id),
    workflow: 'reserveAndPrepay',
    key: id,
    step: 'charge',
    events: [PAYMENT_CONFIRMED],
    needs: 'any',
    deadline: reservation.payBy,
  });
  return isSettled(reservation) ? SETTLED : { state: 'AWAITING_PAYER', wait: handleOf(wait) };
}

/**
 * Ends the charge step without a payment: degrades to pay-at-gate, or refuses.
 * It does neither while an attempt could still charge, because time alone proves nothing.
 */
export async function endUnpaid(
  change: Change,
  id: string,
  reason: 'gateway_unavailable' | 'payment_expired',
): Promise<PaymentProgress> {
  const reservation = await lockReservation(change, id);
  refuseIfCancelled(reservation);
  if (isSettled(reservation)) return SETTLED;
  if ((await findLiveAttempt(change.tx, id))?.status === 'OPEN') return UNKNOWN;
  // A payer who was asked and did not pay has abandoned the booking, whatever the gateway did afterwards.
  if (reason === 'payment_expired' || (await findWait(change.tx, paymentWaitId(id)))) {
    throw new Refusal('payment_expired', 'The payment did not arrive in time.');
  }
  if (!reservation.allowPayAtGate || change.now >= reservation.endsAt) {
    throw new Refusal(reason, 'The payment gateway is unavailable.');
  }
  await bookPayAtGate(change, reservation, reason);
  return SETTLED;
}
