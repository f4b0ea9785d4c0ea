import type { Change } from '../change.js';
import { formatMoney } from '../money.js';
import { readRefundsOf } from './orders.js';
import { updateRefund } from './refund.js';

/** The payer has had this much of a payment back another way: takes it off the refunds not yet at the gateway. */
export async function reduceDebts(
  change: Change,
  reservationId: string,
  paymentId: string,
  byMinor: number,
): Promise<void> {
  const debts = (await readRefundsOf(change.tx, reservationId)).filter(
    (refund) => refund.paymentId === paymentId && ['ORDERED', 'BY_HAND'].includes(refund.status),
  );
  let leftMinor = byMinor;
  for (const { id, currency, amountMinor: owedMinor } of debts) {
    if (leftMinor <= 0) return;
    const amountMinor = Math.max(0, owedMinor - leftMinor);
    leftMinor -= owedMinor;
    await updateRefund(change, id, amountMinor > 0 ? { amountMinor } : { status: 'VOID' });
    const summary = `Part of a refund was made another way. ${formatMoney(amountMinor, currency)} is still owed.`;
    await change.tx
      .updateTable('attention')
      .set({ amountMinor, summary })
      .where('reservationId', '=', reservationId)
      .where('reference', '=', id)
      .where('resolvedAt', 'is', null)
      .execute();
    change.note(reservationId, 'refund.reduced', { refundId: id, amountMinor, currency });
  }
}
