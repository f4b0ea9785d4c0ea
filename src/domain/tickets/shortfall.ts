import { clearAttention, raiseAttention } from '../attention/items.js';
import type { Change } from '../change.js';
import type { Reservation } from '../db/schema.js';
import { formatMoney } from '../money.js';
import { refundableMinor } from '../payments/balance.js';

/** Tells staff of an approved refund that was not paid, unless the booking holds nothing to pay it from. */
export async function raiseShortfall(
  change: Change,
  reservation: Reservation,
  shortfall: { ticketId: string; reference: string; amountMinor: number; why: string },
): Promise<void> {
  if (refundableMinor(reservation) === 0) return;
  const { id: reservationId, currency } = reservation;
  const { why, ...about } = shortfall;
  await raiseAttention(change, {
    ...about,
    kind: 'refund_shortfall',
    reservationId,
    summary: `An approved refund of ${formatMoney(about.amountMinor, currency)} was not paid: ${why}.`,
    currency,
  });
}

/**
 * A won dispute frees the money that approved tickets were refused. A person decides whether to pay them now:
 * the customer has been told no, and staff may have made it up to them since.
 */
export async function raiseRefundsBlockedByDispute(change: Change, reservation: Reservation): Promise<void> {
  const blocked = await change.tx
    .selectFrom('tickets')
    .select(['id', 'refundMinor'])
    .where('reservationId', '=', reservation.id)
    .where('shortfallReason', '=', 'disputed')
    .execute();
  for (const { id, refundMinor } of blocked) {
    // A new item, because one raised during the dispute may have been settled, and could not come back.
    await clearAttention(change, ['refund_shortfall'], id);
    await raiseShortfall(change, reservation, {
      ticketId: id,
      reference: `${id}:dispute_won`,
      amountMinor: refundMinor,
      why: 'the payment was disputed, and that dispute is now won',
    });
  }
}
