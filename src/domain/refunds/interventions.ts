import { raiseAttention } from '../attention/items.js';
import type { Change } from '../change.js';
import type { Refund } from '../db/schema.js';
import { formatMoney } from '../money.js';
import { recount } from '../payments/ledger.js';
import { orderRefund } from './orders.js';
import { lockRefund, updateRefund } from './refund.js';
import { enterRefund } from './results.js';

/** A person has handed the money over. */
export async function recordRepaid(change: Change, refundId: string): Promise<void> {
  const refund = await lockRefund(change, refundId);
  if (refund.status !== 'BY_HAND') return;
  await updateRefund(change, refundId, { status: 'REPAID' });
  await enterRefund(change, refund, 'repayment');
  await recount(change, refund.reservationId);
  const { amountMinor, currency } = refund;
  change.note(refund.reservationId, 'refund.repaid', { refundId, amountMinor, currency });
}

/** Hands a debt whose refund failed back to the gateway, as a new refund. */
export async function retryThroughGateway(change: Change, refundId: string): Promise<void> {
  const { status, reservationId, paymentId, amountMinor, currency } = await lockRefund(change, refundId);
  if (status !== 'BY_HAND') return;
  await updateRefund(change, refundId, { status: 'VOID' });
  const payment = { id: paymentId, method: 'gateway', currency } as const;
  await orderRefund(change, reservationId, payment, amountMinor, `retry:${refundId}`);
  await recount(change, reservationId);
}

/**
 * The refund's key replays a server error, and the gateway may yet complete that first try.
 * A new key is safe only where the gateway would refuse the second refund as too much; otherwise a person decides.
 */
export async function handleReplayedError(change: Change, sent: Refund): Promise<void> {
  const refund = await lockRefund(change, sent.id);
  const { id, reservationId, amountMinor, currency } = refund;
  if (refund.status !== 'ORDERED' || refund.keyRound !== sent.keyRound) return;
  if (amountMinor * 2 > refund.paymentMinor) return useNewKey(change, id);
  await raiseAttention(change, {
    kind: 'refund_unclear',
    reference: id,
    reservationId,
    summary: `The gateway failed inside a refund of ${formatMoney(amountMinor, currency)} and may still complete it.`,
    amountMinor,
    currency,
  });
}

export async function useNewKey(change: Change, refundId: string): Promise<void> {
  const { status, keyRound } = await lockRefund(change, refundId);
  if (status === 'ORDERED') await updateRefund(change, refundId, { status, keyRound: keyRound + 1 });
}
