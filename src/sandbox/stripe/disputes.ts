import { nowSeconds, type Context } from '../context.js';
import { newId } from '../store.js';
import { find, StripeRefusal } from './errors.js';
import { announce } from './events.js';
import { findPaidIntent } from './intents.js';
import type { Dispute, Refund, WireObject } from './records.js';

export function openDispute(context: Context, request: { intentId: string; amount?: number }): Dispute {
  const { intentId } = request;
  const { chargeId, currency, livemode, reservationId, amount } = findPaidIntent(context, intentId);
  if (isDisputed(context, intentId)) throw new StripeRefusal(409, `Charge ${chargeId} is already disputed.`);

  return change(context, 'charge.dispute.created', {
    id: newId('du_'),
    created: nowSeconds(context),
    status: 'needs_response',
    amount: request.amount ?? amount,
    metadata: {},
    intentId,
    chargeId,
    currency,
    livemode,
    reservationId,
  });
}

export function closeDispute(context: Context, id: string, status: 'won' | 'lost'): Dispute {
  const dispute = find(context.store.disputes, 'dispute', id);
  if (dispute.status !== 'needs_response') throw new StripeRefusal(409, `Dispute ${id} is already closed.`);
  return change(context, 'charge.dispute.closed', { ...dispute, status });
}

export function isDisputed(context: Context, intentId: string): boolean {
  return context.store.disputes.where('intent', intentId).some(({ status }) => status !== 'won');
}

export function showDispute(dispute: Dispute): WireObject {
  return { ...showReversal(dispute), object: 'dispute', reason: 'fraudulent' };
}

/** The fields that both ways of taking a charge back have in common. */
export function showReversal(reversal: Dispute | Refund): WireObject {
  const { id, amount, chargeId, created, currency, intentId, livemode, metadata, status } = reversal;
  return {
    id,
    amount,
    charge: chargeId,
    created,
    currency,
    livemode,
    metadata,
    payment_intent: intentId,
    status,
  };
}

function change(context: Context, eventType: string, dispute: Dispute): Dispute {
  announce(context, eventType, dispute, showDispute(dispute));
  return context.store.disputes.save(dispute);
}
