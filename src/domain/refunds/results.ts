import type { Change } from '../change.js';
import type { Refund } from '../db/schema.js';
import { derivedId } from '../ids.js';
import { tellRefundFailed } from '../messages/driver-messages.js';
import type { GatewayRefund } from '../payments/gateway-facts.js';
import { appendToLedger, findLedgerEntry, gatewayPaymentId, recount } from '../payments/ledger.js';
import { lockReservation } from '../reservations/reservation.js';
import { orderRefund, readRefundsOf, refundablePayments } from './orders.js';
import { lockRefund, updateRefund } from './refund.js';

/** Applies refunds as the gateway shows them, ours or not. States only move forward, so stale news is harmless. */
export async function recordGatewayRefunds(
  change: Change,
  reservationId: string,
  shownRefunds: GatewayRefund[],
): Promise<void> {
  await lockReservation(change, reservationId);
  // Ours first, so that a dashboard refund is not set against a debt that we have already paid.
  const oursFirst = shownRefunds.toSorted((one, other) => Number(!one.refundId) - Number(!other.refundId));
  for (const shown of oursFirst) {
    const stored = await readRefundsOf(change.tx, reservationId);
    const known = stored.find(({ gatewayId }) => gatewayId === shown.gatewayId);
    const ordered = stored.find(({ id, status }) => id === shown.refundId && status === 'ORDERED');
    const refund =
      known ??
      (ordered ? await adopt(change, ordered, shown) : await adoptForeign(change, reservationId, shown));
    if (refund) await advance(change, refund, shown);
  }
  await recount(change, reservationId);
}

/** The gateway has refused to make this refund, and its list shows no earlier try. */
export async function recordRefundRefused(change: Change, refundId: string, reason: string): Promise<void> {
  const refund = await lockRefund(change, refundId);
  if (refund.status === 'ORDERED') await fail(change, refund, reason);
}

async function adopt(change: Change, ordered: Refund, shown: GatewayRefund): Promise<Refund> {
  const { gatewayId, amountMinor } = shown;
  // The order was reduced after it was sent: what went out beyond it is given, not owed back.
  if (amountMinor > ordered.amountMinor)
    await recount(change, ordered.reservationId, amountMinor - ordered.amountMinor);
  if (shown.state === 'pending')
    change.note(ordered.reservationId, 'refund.pending', { refundId: ordered.id });
  return updateRefund(change, ordered.id, { status: 'PENDING', gatewayId, amountMinor });
}

/** A refund made in the gateway's dashboard pays off what we still owe; the rest lowers the cost. */
async function adoptForeign(
  change: Change,
  reservationId: string,
  shown: GatewayRefund,
): Promise<Refund | undefined> {
  const { gatewayId, amountMinor, currency } = shown;
  const paymentId = gatewayPaymentId(shown.intentId);
  if (shown.state === 'failed' || !(await findLedgerEntry(change.tx, paymentId))) return undefined;
  const beyondDebtsMinor = await reduceDebts(change, reservationId, paymentId, amountMinor);
  const id = derivedId('rf', gatewayId);
  const refund = await change.tx
    .insertInto('refunds')
    .values({
      id,
      reservationId,
      paymentId,
      cause: 'dashboard',
      status: 'PENDING',
      amountMinor,
      currency,
      gatewayId,
      createdAt: change.now,
    })
    .returningAll()
    .executeTakeFirstOrThrow();
  await recount(change, reservationId, beyondDebtsMinor);
  change.note(reservationId, 'refund.ordered', { refundId: id, amountMinor, currency, cause: 'dashboard' });
  if (shown.state === 'pending') change.start({ workflow: 'refund', id });
  return refund;
}

/** Takes an amount off the refunds of one payment that the gateway does not have yet. Returns what is left over. */
export async function reduceDebts(
  change: Change,
  reservationId: string,
  paymentId: string,
  byMinor: number,
): Promise<number> {
  let leftMinor = byMinor;
  for (const debt of await readRefundsOf(change.tx, reservationId)) {
    if (leftMinor <= 0 || debt.paymentId !== paymentId || !['ORDERED', 'BY_HAND'].includes(debt.status))
      continue;
    const amountMinor = Math.max(0, debt.amountMinor - leftMinor);
    leftMinor -= debt.amountMinor - amountMinor;
    await updateRefund(change, debt.id, amountMinor > 0 ? { amountMinor } : { status: 'VOID' });
    const summary = `A refund was partly made another way. The rest is still owed.`;
    await change.tx
      .updateTable('attention')
      .set({ amountMinor, summary })
      .where('reservationId', '=', reservationId)
      .where('reference', '=', debt.id)
      .where('resolvedAt', 'is', null)
      .execute();
    change.note(reservationId, 'refund.reduced', { refundId: debt.id, amountMinor, currency: debt.currency });
  }
  return leftMinor;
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
