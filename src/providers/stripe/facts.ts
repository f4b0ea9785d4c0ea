import type Stripe from 'stripe';
import type {
  GatewayCharge,
  GatewayDispute,
  GatewayPayment,
  GatewayPaymentState,
  GatewayRefund,
} from '../../domain/payments/gateway-facts.js';
import { fromStripeMoney } from './amounts.js';

// Stripe adds statuses over time. One that we do not know is never read as an ending.
const INTENT_STATES: Partial<Record<string, GatewayPaymentState>> = {
  requires_confirmation: 'unconfirmed',
  requires_action: 'needs_payer',
  requires_payment_method: 'declined',
  succeeded: 'paid',
  canceled: 'void',
};

const REFUND_STATES: Partial<Record<string, GatewayRefund['state']>> = {
  succeeded: 'succeeded',
  failed: 'failed',
  canceled: 'failed',
};

export function paymentOfIntent(intent: Stripe.PaymentIntent): GatewayPayment {
  const state = INTENT_STATES[intent.status] ?? 'processing';
  return {
    gatewayId: intent.id,
    intentId: intent.id,
    state,
    ...fromStripeMoney(state === 'paid' ? intent.amount_received : intent.amount, intent.currency),
    payerUrl: state === 'needs_payer' ? (intent.next_action?.redirect_to_url?.url ?? null) : null,
  };
}

export function paymentOfCheckout(session: Stripe.Checkout.Session): GatewayPayment {
  const state = checkoutState(session);
  return {
    gatewayId: session.id,
    intentId: idOf(session.payment_intent),
    state,
    ...fromStripeMoney(session.amount_total ?? 0, session.currency ?? ''),
    payerUrl: state === 'needs_payer' ? session.url : null,
  };
}

function checkoutState(session: Stripe.Checkout.Session): GatewayPaymentState {
  if (session.payment_status === 'paid') return 'paid';
  if (session.status === 'open') return 'needs_payer';
  return session.status === 'expired' ? 'void' : 'processing';
}

export function refundOf(refund: Stripe.Refund): GatewayRefund {
  const state = REFUND_STATES[refund.status ?? ''] ?? 'pending';
  return {
    gatewayId: refund.id,
    intentId: idOf(refund.payment_intent) ?? idOf(refund.charge) ?? refund.id,
    refundId: refund.metadata?.refundId ?? null,
    state,
    ...fromStripeMoney(refund.amount, refund.currency),
    failureReason: state === 'failed' ? (refund.failure_reason ?? refund.status) : null,
    createdAt: new Date(refund.created * 1000),
  };
}

export function disputeOf(dispute: Stripe.Dispute, intentId: string): GatewayDispute {
  const { amountMinor } = fromStripeMoney(dispute.amount, dispute.currency);
  return { gatewayId: dispute.id, intentId, state: disputeState(dispute), amountMinor };
}

function disputeState(dispute: Stripe.Dispute): GatewayDispute['state'] {
  if (dispute.status === 'won' || dispute.status === 'warning_closed') return 'won';
  if (dispute.status === 'lost') return 'lost';
  if (dispute.status !== 'prevented') return 'open';
  // A dispute is prevented either by blocking it or by paying the cardholder back.
  const moved = dispute.balance_transactions.reduce((sum, { amount }) => sum + amount, 0);
  return moved < 0 ? 'lost' : 'won';
}

export function tookMoney(charge: Stripe.Charge): boolean {
  return charge.status === 'succeeded' && charge.captured;
}

export function chargeOf(charge: Stripe.Charge): GatewayCharge {
  return {
    // A charge made without an intent is not ours, and the audit must still see it.
    intentId: idOf(charge.payment_intent) ?? charge.id,
    reservationId: charge.metadata.reservationId ?? null,
    ...fromStripeMoney(charge.amount_captured, charge.currency),
    createdAt: new Date(charge.created * 1000),
  };
}

export function idOf(reference: string | { id: string } | null): string | null {
  return typeof reference === 'string' ? reference : (reference?.id ?? null);
}
