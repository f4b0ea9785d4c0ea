import type { Change } from '../change.js';
import type { Reason, Reservation } from '../db/schema.js';
import { tellConfirmed, tellPaidInFull, tellPayAtGate } from '../messages/driver-messages.js';
import { dueMinor } from '../payments/balance.js';
import { IS_COLLECTING, stopCollecting } from '../payments/void-orders.js';
import { Refusal } from '../refusal.js';
import { isBooked, refuseIfCancelled, updateReservation } from './reservation.js';

/** The point of no return. The confirmation is an outbox row in the same transaction. */
export async function confirm(change: Change, reservation: Reservation): Promise<Reservation> {
  // An earlier try committed, message included, and its reply was lost.
  if (isBooked(reservation)) return reservation;
  refuseIfCancelled(reservation);
  if (dueMinor(reservation) > 0) throw new Refusal('not_paid', 'This reservation has not been paid.');
  return complete(change, reservation);
}

/** Marks a locked reservation, on which nothing is due, as booked and paid. */
export async function complete(change: Change, reservation: Reservation): Promise<Reservation> {
  const { isCollecting, ...completed } = await change.tx
    .updateTable('reservations')
    .set({
      status: 'COMPLETED',
      reason: null,
      bookedAt: reservation.bookedAt ?? change.now,
      paymentToken: null,
    })
    .where('id', '=', reservation.id)
    .returningAll()
    .returning(IS_COLLECTING.as('isCollecting'))
    .executeTakeFirstOrThrow();
  if (isCollecting) await stopCollecting(change, reservation.id);
  change.note(reservation.id, 'reservation.completed', { lotId: completed.lotId, spot: completed.spot });
  if (!reservation.bookedAt) tellConfirmed(change, completed);
  else if (completed.paidMinor > 0) tellPaidInFull(change, completed);
  return completed;
}

/** Books a locked reservation unpaid. The caller has made sure that no charge is under way. */
export async function bookPayAtGate(
  change: Change,
  reservation: Reservation,
  reason: Reason,
): Promise<Reservation> {
  const booked = await updateReservation(change, reservation.id, {
    status: 'PAY_AT_GATE',
    reason,
    bookedAt: change.now,
    paymentToken: null,
  });
  const { id, lotId, spot } = booked;
  change.note(id, 'reservation.pay_at_gate', { lotId, spot, reason, dueMinor: dueMinor(booked) });
  tellPayAtGate(change, booked);
  return booked;
}
