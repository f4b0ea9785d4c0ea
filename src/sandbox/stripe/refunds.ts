import { nowSeconds, type Context } from '../context.js';
import { newId } from '../store.js';
import { isDisputed, showReversal } from './disputes.js';
import { find, StripeRefusal } from './errors.js';
import { announce } from './events.js';
import { findPaidIntent } from './intents.js';
import { checkAmountStep } from './params.js';
import type { Metadata, Refund, WireObject } from './records.js';

/** Only the charge's total limits refunds: nothing stops the same partial refund being made twice. */
export function createRefund(
  context: Context,
  request: { intentId: string; amount?: number; reason?: string; metadata: Metadata },
): Refund {
  const { intentId, metadata, reason } = request;
  const { chargeId, currency, livemode, reservationId, amount: paid } = findPaidIntent(context, intentId);
  const left = context.store.refunds
    .where('intent', intentId)
    .reduce((rest, refund) => (refund.status === 'failed' ? rest : rest - refund.amount), paid);
  const amount = request.amount ?? left;

  if (isDisputed(context, intentId)) {
    throw new StripeRefusal(400, `Charge ${chargeId} has been charged back.`, { code: 'charge_disputed' });
  }
  if (left === 0) {
    const details = { code: 'charge_already_refunded' };
    throw new StripeRefusal(400, `Charge ${chargeId} has already been refunded.`, details);
  }
  if (amount > left) {
    const details = { code: 'amount_too_large', param: 'amount' };
    throw new StripeRefusal(
      400,
      `Refund amount (${amount}) is more than is left on the charge (${left}).`,
      details,
    );
  }
  checkAmountStep(amount, currency);

  const refund = context.store.refunds.save({
    id: newId('re_'),
    created: nowSeconds(context),
    status: context.faults.plan.pendingRefunds ? 'pending' : 'succeeded',
    reservationId: reservationId ?? metadata.reservationId ?? null,
    intentId,
    chargeId,
    amount,
    currency,
    livemode,
    metadata,
    reason,
  });
  announce(context, 'refund.created', refund, showRefund(refund));
  return refund;
}

/** A refund that succeeded can still fail; a failure is final. */
export function setRefundStatus(context: Context, id: string, status: 'succeeded' | 'failed'): Refund {
  const earlier = find(context.store.refunds, 'refund', id);
  if (earlier.status === status) return earlier;
  if (earlier.status === 'failed') throw new StripeRefusal(409, `Refund ${id} has failed for good.`);

  const refund = context.store.refunds.save({ ...earlier, status });
  announce(context, 'refund.updated', refund, showRefund(refund));
  if (status === 'failed') announce(context, 'refund.failed', refund, showRefund(refund));
  return refund;
}

export function showRefund(refund: Refund): WireObject {
  return {
    ...showReversal(refund),
    object: 'refund',
    reason: refund.reason ?? null,
    failure_reason: refund.status === 'failed' ? 'expired_or_canceled_card' : undefined,
  };
}
