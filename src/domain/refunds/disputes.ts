import { clearAttention, raiseAttention } from '../attention/items.js';
import type { Change } from '../change.js';
import type { LedgerEntry } from '../db/schema.js';
import { formatMoney } from '../money.js';
import type { GatewayDispute } from '../payments/gateway-facts.js';
import { appendToLedger, findLedgerEntry, gatewayPaymentId, recount } from '../payments/ledger.js';
import { raiseRefundsBlockedByDispute } from '../tickets/shortfall.js';
import { storeEvent } from '../waits/events.js';
import { refundablePayments, returnSurplus } from './orders.js';
import { reduceDebts } from './reductions.js';

/** The bank takes disputed money from a locked reservation at once, so none of it is refunded unless we win. */
export async function recordDisputes(
  change: Change,
  reservationId: string,
  disputes: GatewayDispute[],
): Promise<void> {
  for (const dispute of disputes) {
    const { gatewayId: disputeId, intentId, state: outcome } = dispute;
    const payment = await findLedgerEntry(change.tx, gatewayPaymentId(intentId));
    if (!payment) continue;
    if (await enterDispute(change, payment, dispute, 'dispute')) await open(change, payment, dispute);
    if (outcome === 'open') continue;

    const ending = { source: 'gateway', messageId: endingIdOf(dispute), name: 'dispute.closed' } as const;
    if (!(await storeEvent(change, { ...ending, key: reservationId, data: {} }))) continue;
    change.note(reservationId, 'dispute.closed', { disputeId, outcome });
    await clearAttention(change, ['dispute'], disputeId);
    if (outcome === 'lost') continue;
    await enterDispute(change, payment, dispute, 'dispute_reversal');
    const restored = await recount(change, reservationId);
    const { balanced } = await returnSurplus(change, restored, `dispute_won:${disputeId}`, payment.id);
    await raiseRefundsBlockedByDispute(change, balanced);
  }
}

/** A loss moves no more money, so it is the stored event that makes an ending count once. */
export function endingIdOf({ gatewayId, state }: GatewayDispute): string {
  return `${gatewayId}:${state}`;
}

async function open(change: Change, payment: LedgerEntry, dispute: GatewayDispute): Promise<void> {
  const { reservationId, currency } = payment;
  const { gatewayId, amountMinor } = dispute;
  const disputed = (await refundablePayments(change.tx, reservationId)).find(({ id }) => id === payment.id);
  await reduceDebts(change, reservationId, payment.id, -(disputed?.leftMinor ?? 0));
  await recount(change, reservationId);
  change.note(reservationId, 'dispute.opened', { disputeId: gatewayId, amountMinor, currency });
  await raiseAttention(change, {
    kind: 'dispute',
    reference: gatewayId,
    reservationId,
    summary: `The payer's bank took back ${formatMoney(amountMinor, currency)} in dispute ${gatewayId}.`,
    amountMinor,
    currency,
  });
}

function enterDispute(
  change: Change,
  { id: paymentId, reservationId, currency }: LedgerEntry,
  { gatewayId, amountMinor }: GatewayDispute,
  kind: 'dispute' | 'dispute_reversal',
): Promise<boolean> {
  return appendToLedger(change, {
    id: `${kind}:${gatewayId}`,
    reservationId,
    paymentId,
    kind,
    method: 'gateway',
    amountMinor: kind === 'dispute' ? -amountMinor : amountMinor,
    currency,
    reference: gatewayId,
  });
}
