import type { Change } from '../change.js';
import type { Reason, Reservation } from '../db/schema.js';
import { dropHold } from '../lots/holds.js';
import { tellCancelled } from '../messages/driver-messages.js';
import { hurryStart } from '../messages/outbox.js';
import { dueMinor, keptMinor, surplusMinor } from '../payments/balance.js';
import { stopCollecting } from '../payments/void-orders.js';
import { returnSurplus } from '../refunds/orders.js';
import { Refusal } from '../refusal.js';
import { sagaOf } from '../runs.js';
import { withdrawWait } from '../waits/waits.js';
import { bookPayAtGate, complete } from './confirm.js';
import { isBooked, isUndecided, lockReservation, updateReservation } from './reservation.js';

export interface CancellationPreview {
  feeMinor: number;
  refundMinor: number;
  currency: string;
  freeUntil: Date;
}

/** What cancelling now would keep and return, under the terms frozen at booking. */
export function previewCancellation(reservation: Reservation, now: Date): CancellationPreview {
  const { costMinor, currency, freeCancellationUntil: freeUntil } = reservation;
  const fee = reservation.bookedAt && now >= freeUntil ? reservation.cancellationFeeMinor : 0;
  // A fee is only ever kept back from money in hand: cancelling never leaves a debt.
  const feeMinor =
    reservation.status === 'CANCELLED'
      ? costMinor
      : Math.max(0, Math.min(fee, costMinor, keptMinor(reservation)));
  return {
    feeMinor,
    refundMinor: surplusMinor({ ...reservation, costMinor: feeMinor }),
    currency,
    freeUntil,
  };
}

/** A cancellation that someone asked for. The saga compensates if it is still running; otherwise a new workflow does. */
export async function requestCancellation(change: Change, id: string): Promise<Reservation> {
  const reservation = await lockReservation(change, id);
  if (reservation.status === 'CANCELLED') return reservation;
  if (reservation.checkedInAt) {
    throw new Refusal('already_checked_in', 'The car is checked in. Open a ticket to ask for a refund.');
  }
  // Only the saga releases the spot, and after a rush it may be far down the queue.
  if (reservation.status === 'HELD') await hurryStart(change, id);
  if (isBooked(reservation)) change.start({ workflow: 'cancelReservation', id });
  else change.signal(sagaOf(reservation), { name: 'cancelRequested' });
  return cancel(change, reservation, 'cancelled');
}

/** The saga's way out after a refusal. Whoever has been paid for or let in keeps the spot. */
export async function cancelUnlessConfirmed(
  change: Change,
  id: string,
  reason: Reason,
): Promise<Reservation> {
  const reservation = await lockReservation(change, id);
  if (!isUndecided(reservation)) return reservation;
  if (dueMinor(reservation) === 0) return complete(change, reservation);
  if (!reservation.checkedInAt && keptMinor(reservation) === 0) return cancel(change, reservation, reason);
  await stopCollecting(change, id);
  return bookPayAtGate(change, reservation, reason);
}

/** For a reservation made in this very transaction, which has nothing to undo but its hold. */
export async function cancelWithoutRun(
  change: Change,
  reservation: Reservation,
  reason: Reason,
): Promise<Reservation> {
  await cancel(change, reservation, reason);
  return releaseSpot(change, reservation.id);
}

async function cancel(change: Change, reservation: Reservation, reason: Reason): Promise<Reservation> {
  const { feeMinor, refundMinor, currency } = previewCancellation(reservation, change.now);
  const cancelled = await updateReservation(change, reservation.id, {
    status: 'CANCELLED',
    reason,
    costMinor: feeMinor,
    cancelledAt: change.now,
    paymentToken: null,
  });
  await withdrawWait(change, reservation.id);
  change.note(reservation.id, 'reservation.cancelled', { reason, feeMinor, refundMinor, currency });
  if (!wasRefusedOnTheSpot(cancelled, change.now)) tellCancelled(change, cancelled, refundMinor);
  return cancelled;
}

/** The caller gets these as its answer; a text about a booking that never was would only confuse. */
function wasRefusedOnTheSpot({ reason, answerBy }: Reservation, now: Date): boolean {
  const isRefusal = reason === 'card_declined' || reason === 'gateway_unavailable';
  return isRefusal && now <= answerBy;
}

/** Orders a void of what could still be paid and a refund of what was. Neither waits for the gateway. */
export async function undoCharge(change: Change, id: string): Promise<void> {
  const reservation = await lockCancelled(change, id);
  if (reservation.chargeUndoneAt) return;
  await updateReservation(change, id, { chargeUndoneAt: change.now });
  await stopCollecting(change, id);
  await returnSurplus(change, reservation, 'cancellation');
  change.note(id, 'reservation.charge_undone');
}

export async function releaseSpot(change: Change, id: string): Promise<Reservation> {
  const reservation = await lockCancelled(change, id);
  if (reservation.releasedAt) return reservation;
  await dropHold(change.tx, id);
  change.note(id, 'reservation.spot_released', { spot: reservation.spot });
  return updateReservation(change, id, { releasedAt: change.now });
}

async function lockCancelled(change: Change, id: string): Promise<Reservation> {
  const reservation = await lockReservation(change, id);
  if (reservation.status !== 'CANCELLED') throw new Error(`Reservation ${id} is not cancelled`);
  return reservation;
}
