import type { Updateable } from 'kysely';
import { clearAttention } from '../attention/items.js';
import type { Change } from '../change.js';
import type { Database, Refund, Schema } from '../db/schema.js';
import { notFound } from '../refusal.js';
import { lockReservation } from '../reservations/reservation.js';

/** A refund, with the payment that it returns. */
export type RefundOrder = Refund & { intentId: string | null; paymentMinor: number };

export async function getRefund(db: Database, id: string): Promise<RefundOrder> {
  const refund = await db
    .selectFrom('refunds')
    .innerJoin('ledger', 'ledger.id', 'refunds.paymentId')
    .selectAll('refunds')
    .select(['ledger.reference as intentId', 'ledger.amountMinor as paymentMinor'])
    .where('refunds.id', '=', id)
    .executeTakeFirst();
  if (!refund) throw notFound('refund');
  return refund;
}

/** Refunds change under their reservation's lock. */
export async function lockRefund(change: Change, id: string): Promise<RefundOrder> {
  await lockReservation(change, (await getRefund(change.tx, id)).reservationId);
  return getRefund(change.tx, id);
}

/** A new status also closes the attention items about the old one. */
export async function updateRefund(
  change: Change,
  id: string,
  fields: Updateable<Schema['refunds']>,
): Promise<Refund> {
  if (fields.status) {
    await clearAttention(change, ['refund_overdue', 'refund_unclear', 'refund_failed', 'repay_by_hand'], id);
  }
  return change.tx
    .updateTable('refunds')
    .set(fields)
    .where('id', '=', id)
    .returningAll()
    .executeTakeFirstOrThrow();
}

export function idempotencyKeyOf({ id, keyRound }: Refund): string {
  return keyRound === 0 ? id : `${id}:${keyRound}`;
}
