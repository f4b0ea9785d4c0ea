import { raiseAttention } from '../attention/items.js';
import type { Change } from '../change.js';
import type { Refund } from '../db/schema.js';
import { derivedId } from '../ids.js';
import { tellRefundFailed } from '../messages/driver-messages.js';
import { formatMoney } from '../money.js';
import { keptMinor } from '../payments/balance.js';
import type { GatewayDispute, GatewayRefund } from '../payments/gateway-facts.js';
import { appendToLedger, findLedgerEntry, gatewayPaymentId, recount } from '../payments/ledger.js';
import { lockReservation } from '../reservations/reservation.js';
import { recordDisputes } from './disputes.js';
import { orderRefund, readRefundsOf, refundablePayments } from './orders.js';
import { reduceDebts } from './reductions.js';
import { lockRefund, updateRefund } from './refund.js';

/** Applies refunds and disputes as the gateway shows them. States only move forward, so stale news is harmless. */
export async function recordGatewayRefunds(
  change: Change,
  reservationId: string,
  refunds: GatewayRefund[],
  disputes: GatewayDispute[] = [],
): Promise<void> {
  await lockReservation(change, reservationId);
  const failed = refunds.filter(({ state }) => state === 'failed');
  const standing = refunds.filter(({ state }) => state !== 'failed');
  // Causes before effects, however much news was missed: what we paid is no debt; a dispute can be why a
  // refund failed; and a refund that failed can be why somebody made another in the dashboard.
  for (const shown of standing) if (shown.refundId) await record(change, reservationId, shown);
  await recordDisputes(change, reservationId, disputes);
  for (const shown of failed) await record(change, reservationId, shown);
  for (const shown of standing) if (!shown.refundId) await record(change, reservationId, shown);
  await recount(change, reservationId);
}

/** The gateway has refused to make this refund, and its list shows no earlier try. */
export async function recordRefundRefused(change: Change, refundId: string, reason: string): Promise<void> {
  const refund = await lockRefund(change, refundId);
  if (refund.status === 'ORDERED') await fail(change, refund, reason);
}

async function record(change: Change, reservationId: string, shown: GatewayRefund): Promise<void> {
  const stored = await readRefundsOf(change.tx, reservationId);
  const known = stored.find(({ gatewayId }) => gatewayId === shown.gatewayId);
  const ordered = stored.find(({ id, status }) => id === shown.refundId && status === 'ORDERED');
  const refund =
    known ??
    (ordered ? await adopt(change, ordered, shown) : await adoptForeign(change, reservationId, shown));
  if (refund) await advance(change, refund, shown);
}

async function adopt(change: Change, ordered: Refund, shown: GatewayRefund): Promise<Refund> {
  const { id, reservationId } = ordered;
  const { gatewayId, state } = shown;
  // The order may have been reduced after it was sent. If it failed, only the reduced order is owed.
  const amountMinor = state === 'failed' ? ordered.amountMinor : shown.amountMinor;
  await absorb(change, reservationId, shown, amountMinor - ordered.amountMinor);
  if (state === 'pending') change.note(reservationId, 'refund.pending', { refundId: id });
  return updateRefund(change, id, { status: 'PENDING', gatewayId, amountMinor });
}

/** A refund that no order of ours is waiting for, as from the dashboard. It pays off what we still owe first. */
async function adoptForeign(
  change: Change,
  reservationId: string,
  shown: GatewayRefund,
): Promise<Refund | undefined> {
  const { gatewayId, amountMinor, currency, state } = shown;
  const paymentId = gatewayPaymentId(shown.intentId);
  if (!(await findLedgerEntry(change.tx, paymentId))) return undefined;
  const id = derivedId('rf', gatewayId);
  const cause = shown.refundId ? 'earlier_try' : 'dashboard';
  if (state !== 'failed') {
    change.note(reservationId, 'refund.ordered', { refundId: id, amountMinor, currency, cause });
    await reduceDebts(change, reservationId, paymentId, amountMinor);
    await absorb(change, reservationId, shown, amountMinor);
  }
  if (state === 'pending') change.start({ workflow: 'refund', id });
  // One that has failed is stored too, so that a slower, older look at the gateway cannot revive it.
  const status = state === 'failed' ? 'FAILED' : 'PENDING';
  return change.tx
    .insertInto('refunds')
    .values({
      id,
      reservationId,
      paymentId,
      cause,
      status,
      amountMinor,
      currency,
      gatewayId,
      createdAt: change.now,
    })
    .returningAll()
    .executeTakeFirstOrThrow();
}

/**
 * Call this before counting money that left without an order. What was not owed lowers the cost, so the
 * driver is not asked for it back. Only a dashboard refund within the cost can have been meant.
 */
async function absorb(
  change: Change,
  reservationId: string,
  { gatewayId, refundId, currency }: GatewayRefund,
  unorderedMinor: number,
): Promise<void> {
  if (unorderedMinor <= 0) return;
  const reservation = await recount(change, reservationId);
  const givenMinor = unorderedMinor - Math.max(0, keptMinor(reservation) - reservation.costMinor);
  if (givenMinor <= 0) return;
  await recount(change, reservationId, givenMinor);
  const amountMinor = refundId ? givenMinor : givenMinor - reservation.costMinor;
  if (amountMinor <= 0) return;
  await raiseAttention(change, {
    kind: 'unmatched_money',
    reference: gatewayId,
    reservationId,
    summary: `Refund ${gatewayId} paid out ${formatMoney(amountMinor, currency)} that had already been returned another way.`,
    amountMinor,
    currency,
  });
}

async function advance(change: Change, refund: Refund, shown: GatewayRefund): Promise<void> {
  if (shown.state === 'succeeded' && refund.status === 'PENDING') {
    await updateRefund(change, refund.id, { status: 'SUCCEEDED' });
    await enterRefund(change, refund, 'refund');
    const { id: refundId, amountMinor, currency } = refund;
    change.note(refund.reservationId, 'refund.succeeded', { refundId, amountMinor, currency });
  } else if (shown.state === 'failed' && (refund.status === 'PENDING' || refund.status === 'SUCCEEDED')) {
    if (refund.status === 'SUCCEEDED') await enterRefund(change, refund, 'refund_reversal');
    await fail(change, refund, shown.failureReason ?? 'unknown');
  }
}

/** The debt reopens for a person, unless a dispute has taken that money back in the meantime. */
async function fail(change: Change, refund: Refund, failureReason: string): Promise<void> {
  const { id: refundId, reservationId, amountMinor, currency } = refund;
  await updateRefund(change, refundId, { status: 'FAILED', failureReason });
  change.note(reservationId, 'refund.failed', { refundId, amountMinor, currency, failureReason });
  const payment = (await refundablePayments(change.tx, reservationId)).find(
    ({ id }) => id === refund.paymentId,
  );
  const owedMinor = Math.min(amountMinor, payment?.leftMinor ?? 0);
  const debt =
    payment &&
    (await orderRefund(change, reservationId, payment, owedMinor, `failed:${refundId}`, failureReason));
  const reservation = await recount(change, reservationId);
  if (debt) tellRefundFailed(change, reservation, debt);
}

export async function enterRefund(
  change: Change,
  { id, reservationId, paymentId, amountMinor, currency, gatewayId }: Refund,
  kind: 'refund' | 'refund_reversal' | 'repayment',
): Promise<void> {
  await appendToLedger(change, {
    id: `${kind}:${id}`,
    reservationId,
    paymentId,
    kind,
    method: kind === 'repayment' ? 'by_hand' : 'gateway',
    amountMinor: kind === 'refund_reversal' ? amountMinor : -amountMinor,
    currency,
    reference: gatewayId,
  });
}
