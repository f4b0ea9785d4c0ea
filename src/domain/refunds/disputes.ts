import { clearAttention, raiseAttention } from '../attention/items.js';
import type { Change } from '../change.js';
import type { LedgerEntry } from '../db/schema.js';
import { formatMoney } from '../money.js';
import type { GatewayDispute } from '../payments/gateway-facts.js';
import { appendToLedger, findLedgerEntry, gatewayPaymentId, recount } from '../payments/ledger.js';
import { lockReservation } from '../reservations/reservation.js';
import { refundablePayments, returnSurplus } from './orders.js';
import { reduceDebts } from './results.js';

/** The bank takes disputed money back at once, so none of it is refunded unless we win. */
export async function recordDisputes(
  change: Change,
  reservationId: string,
  disputes: GatewayDispute[],
): Promise<void> {
  await lockReservation(change, reservationId);
  for (const dispute of disputes) {
    const payment = await findLedgerEntry(change.tx, gatewayPaymentId(dispute.intentId));
    if (!payment) continue;
    if (await enterDispute(change, payment, dispute, 'dispute')) await open(change, payment, dispute);
    if (dispute.state !== 'won' || !(await enterDispute(change, payment, dispute, 'dispute_reversal')))
      continue;

    change.note(reservationId, 'dispute.closed', { disputeId: dispute.gatewayId, outcome: 'won' });
    await clearAttention(change, ['dispute'], dispute.gatewayId);
    const reservation = await recount(change, reservationId);
    await returnSurplus(change, reservation, `dispute_won:${dispute.gatewayId}`, payment.id);
  }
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
