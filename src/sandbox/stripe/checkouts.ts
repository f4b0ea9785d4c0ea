import { nowSeconds, type Context } from '../context.js';
import { find, StripeRefusal } from './errors.js';
import { announce } from './events.js';
import { createIntent, DECLINED, failTry, showIntent, takeMoney, voidIntent } from './intents.js';
import type { Checkout, Intent, WireObject } from './records.js';

/** A checkout past its time expires when it is next looked at, since the clock may jump. */
export function findCheckout(context: Context, id: string): Checkout {
  const checkout = find(context.store.checkouts, 'checkout.session', id);
  const overdue = checkout.status === 'open' && nowSeconds(context) >= checkout.expiresAt;
  return overdue ? expireCheckout(context, checkout) : checkout;
}

export function expireCheckout(context: Context, checkout: Checkout): Checkout {
  if (checkout.status !== 'open') {
    throw new StripeRefusal(
      400,
      `Only an open Checkout Session can be expired. This one is ${checkout.status}.`,
    );
  }
  const intent = intentOf(context, checkout);
  if (intent) voidIntent(context, intent, 'expired');
  return change(context, 'checkout.session.expired', { ...checkout, status: 'expired' });
}

export function payCheckout(context: Context, checkout: Checkout): Checkout {
  const intent = takeMoney(context, intentForTry(context, checkout));
  return change(context, 'checkout.session.completed', {
    ...checkout,
    status: 'complete',
    intentId: intent.id,
  });
}

export function declineCheckout(context: Context, checkout: Checkout): Checkout {
  const intent = failTry(context, intentForTry(context, checkout), DECLINED);
  return context.store.checkouts.save({ ...checkout, intentId: intent.id });
}

export function showCheckout(context: Context, checkout: Checkout, expand: string[] = []): WireObject {
  const { id, created, currency, livemode, metadata, status } = checkout;
  const intent = expand.includes('payment_intent') ? intentOf(context, checkout) : undefined;
  return {
    id,
    object: 'checkout.session',
    amount_total: checkout.amount,
    cancel_url: checkout.cancelUrl ?? null,
    client_reference_id: checkout.clientReferenceId ?? null,
    created,
    currency,
    expires_at: checkout.expiresAt,
    livemode,
    metadata,
    mode: 'payment',
    payment_intent: intent ? showIntent(context, intent) : (checkout.intentId ?? null),
    payment_status: status === 'complete' ? 'paid' : 'unpaid',
    status,
    success_url: checkout.successUrl,
    url: status === 'open' ? `${context.publicUrl()}/pay/checkout/${id}` : null,
  };
}

function intentOf(context: Context, { intentId }: Checkout): Intent | undefined {
  return intentId ? context.store.intents.get(intentId) : undefined;
}

// A checkout has no intent until the payer first tries.
function intentForTry(context: Context, checkout: Checkout): Intent {
  const { id: checkoutId, amount, currency, livemode, idempotencyKey, intentMetadata: metadata } = checkout;
  const terms = { checkoutId, amount, currency, livemode, idempotencyKey, metadata };
  return intentOf(context, checkout) ?? createIntent(context, terms);
}

function change(context: Context, eventType: string, checkout: Checkout): Checkout {
  announce(context, eventType, checkout, showCheckout(context, checkout));
  return context.store.checkouts.save(checkout);
}
