import { sql } from 'kysely';
import type { Change } from '../change.js';
import { withdrawWait } from '../waits/waits.js';

/** Stops waiting for a locked reservation's payer, and orders a void of whatever could still be paid. */
export async function stopCollecting(change: Change, reservationId: string): Promise<void> {
  await withdrawWait(change, reservationId);
  const attempt = await change.tx
    .updateTable('paymentAttempts')
    .set({ voidOrderedAt: change.now })
    .where('reservationId', '=', reservationId)
    .where('status', '=', sql.lit('OPEN'))
    .where('voidOrderedAt', 'is', null)
    .returning(['id', 'gatewayId'])
    .executeTakeFirst();
  if (!attempt) return;
  change.note(reservationId, 'payment.void_ordered', { gatewayId: attempt.gatewayId });
  change.start({ workflow: 'voidPayment', id: attempt.id });
}

/** Whether `stopCollecting` has anything to do, as a column of a query on reservations. Usually it has not. */
export const IS_COLLECTING = sql<boolean>`(
  exists (select from waits where key = reservations.id and status = 'OPEN')
  or exists (select from payment_attempts where reservation_id = reservations.id and status = 'OPEN'))`;
