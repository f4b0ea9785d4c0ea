import { z } from 'zod';
import type { Change } from '../change.js';
import { derivedId } from '../ids.js';
import { AmountMinor, word } from '../input/fields.js';
import { keyReused, type Requester } from '../input/idempotency.js';
import { formatMoney } from '../money.js';
import { dueMinor } from '../payments/balance.js';
import { findLedgerEntry } from '../payments/ledger.js';
import { receivePayment } from '../payments/receive-payment.js';
import { stopCollecting } from '../payments/void-orders.js';
import { invalidField, Refusal } from '../refusal.js';
import { sagaOf } from '../runs.js';
import { complete } from './confirm.js';
import { isUndecided, lockReservation, refuseIfCancelled, updateReservation } from './reservation.js';

export const GatePayment = z.object({ method: word(['cash', 'upi']), amountMinor: AmountMinor.min(1) });
export type GatePayment = z.infer<typeof GatePayment>;

/** From here on the reservation keeps its spot, paid or not. */
export async function checkIn(change: Change, id: string): Promise<void> {
  const reservation = await lockReservation(change, id);
  refuseIfCancelled(reservation);
  if (reservation.checkedInAt) return;
  if (change.now >= reservation.endsAt) throw new Refusal('stay_over', 'This stay has ended.');
  await updateReservation(change, id, { checkedInAt: change.now });
  change.note(id, 'reservation.checked_in', { lotId: reservation.lotId, spot: reservation.spot });
}

/** Records money taken at the gate. If a card charge turns out to have landed too, the card is refunded. */
export async function recordGatePayment(
  change: Change,
  requester: Requester,
  id: string,
  { method, amountMinor }: GatePayment,
): Promise<void> {
  const reservation = await lockReservation(change, id);
  const paymentId = derivedId('gate', requester.id, requester.idempotencyKey);
  const earlier = await findLedgerEntry(change.tx, paymentId);
  if (earlier) {
    if (earlier.reservationId === id && earlier.method === method && earlier.amountMinor === amountMinor)
      return;
    throw keyReused();
  }
  refuseIfCancelled(reservation);
  const { currency } = reservation;
  const due = dueMinor(reservation);
  if (due === 0) throw new Refusal('nothing_due', 'This booking is already paid. Hand the money back.');
  if (amountMinor > due)
    throw invalidField('amountMinor', `is more than the ${formatMoney(due, currency)} due`);

  const paid = await receivePayment(change, reservation, {
    id: paymentId,
    method,
    amountMinor,
    currency,
    reference: null,
  });
  // The same key, sent for another reservation at the same moment.
  if (!paid) throw keyReused();
  if (dueMinor(paid) > 0) return stopCollecting(change, id);
  if (!isUndecided(paid)) return;
  // The attendant needs the answer now, whatever the saga is busy with.
  await complete(change, paid);
  change.signal(sagaOf(paid), { name: 'paymentArrived' });
}
