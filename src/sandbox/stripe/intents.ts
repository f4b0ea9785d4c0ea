import { nowSeconds, type Context } from '../context.js';
import { newId } from '../store.js';
import { recordCharge } from './charges.js';
import { find, noSuch, StripeRefusal } from './errors.js';
import { announce } from './events.js';
import type { Intent, WireObject } from './records.js';

type Failure = NonNullable<Intent['lastError']>;
type IntentTerms = Pick<
  Intent,
  'amount' | 'currency' | 'livemode' | 'metadata' | 'description' | 'card' | 'checkoutId' | 'idempotencyKey'
>;

export const DECLINED: Failure = {
  type: 'card_error',
  code: 'card_declined',
  decline_code: 'generic_decline',
  message: 'Your card was declined.',
};

export const NOT_AUTHENTICATED: Failure = {
  type: 'card_error',
  code: 'payment_intent_authentication_failure',
  message: 'The payer did not pass authentication.',
};

const CARDS = new Map<string, 'pays' | 'needs_payer' | Failure>([
  ['pm_card_visa', 'pays'],
  ['pm_card_mastercard', 'pays'],
  ['pm_card_threeDSecure2Required', 'needs_payer'],
  ['pm_card_chargeDeclined', DECLINED],
  ['pm_card_chargeDeclinedInsufficientFunds', { ...DECLINED, decline_code: 'insufficient_funds' }],
]);

export function createIntent(context: Context, terms: IntentTerms): Intent {
  return context.store.intents.save({
    ...terms,
    id: newId('pi_'),
    created: nowSeconds(context),
    reservationId: terms.metadata.reservationId ?? null,
    status: terms.card ? 'requires_confirmation' : 'requires_payment_method',
  });
}

export function confirmIntent(
  context: Context,
  id: string,
  request: Pick<Intent, 'card' | 'returnUrl' | 'idempotencyKey'>,
): Intent {
  const stored = findOpenIntent(context, id, 'confirm');
  const intent = { ...stored, ...request, card: request.card ?? stored.card };
  const behaviour = CARDS.get(intent.card ?? '');

  if (!behaviour) throw unexpectedState(context, stored, 'confirm', 'it has no payment method');
  if (behaviour === 'pays') return takeMoney(context, intent);
  if (behaviour === 'needs_payer') {
    return context.store.intents.save({ ...intent, status: 'requires_action', lastError: undefined });
  }
  const declined = showIntent(context, failTry(context, intent, behaviour));
  throw new StripeRefusal(402, behaviour.message, { ...behaviour, payment_intent: declined });
}

export function cancelIntent(context: Context, id: string, reason: string | undefined): Intent {
  return voidIntent(context, findOpenIntent(context, id, 'cancel'), reason);
}

/** The only place where money is taken. */
export function takeMoney(context: Context, intent: Intent): Intent {
  const charge = recordCharge(context, intent, true);
  const paid: Intent = { ...intent, status: 'succeeded', chargeId: charge.id, lastError: undefined };
  return change(context, 'payment_intent.succeeded', paid);
}

/** The intent loses its card, and stays payable with another. */
export function failTry(context: Context, intent: Intent, lastError: Failure): Intent {
  if (lastError.code === 'card_declined') recordCharge(context, intent, false);
  const failed: Intent = { ...intent, status: 'requires_payment_method', card: undefined, lastError };
  return change(context, 'payment_intent.payment_failed', failed);
}

export function voidIntent(context: Context, intent: Intent, cancellationReason: string | undefined): Intent {
  return change(context, 'payment_intent.canceled', { ...intent, status: 'canceled', cancellationReason });
}

export function checkCard(token: string | undefined): void {
  if (token !== undefined && !CARDS.has(token)) throw noSuch('PaymentMethod', token, 'payment_method');
}

export function findPaidIntent(context: Context, id: string): Intent & { chargeId: string } {
  const intent = find(context.store.intents, 'payment_intent', id, 'payment_intent');
  const { chargeId } = intent;
  if (chargeId) return { ...intent, chargeId };
  throw new StripeRefusal(400, `The PaymentIntent ${id} has no successful charge.`, {
    param: 'payment_intent',
  });
}

export function showIntent(context: Context, intent: Intent): WireObject {
  const { id, amount, currency, created, livemode, metadata, status } = intent;
  return {
    id,
    object: 'payment_intent',
    amount,
    amount_received: status === 'succeeded' ? amount : 0,
    cancellation_reason: intent.cancellationReason ?? null,
    created,
    currency,
    description: intent.description ?? null,
    last_payment_error: intent.lastError ?? null,
    latest_charge: intent.chargeId ?? null,
    livemode,
    metadata,
    next_action: status === 'requires_action' ? nextAction(context, intent) : null,
    payment_method: intent.card ?? null,
    status,
  };
}

// Stripe offers a redirect only to a caller who said where the payer returns.
function nextAction(context: Context, { id, returnUrl }: Intent): object {
  if (!returnUrl) return { type: 'use_stripe_sdk', use_stripe_sdk: {} };
  const url = `${context.publicUrl()}/pay/authenticate/${id}`;
  return { type: 'redirect_to_url', redirect_to_url: { url, return_url: returnUrl } };
}

function change(context: Context, eventType: string, intent: Intent): Intent {
  announce(context, eventType, intent, showIntent(context, intent));
  return context.store.intents.save(intent);
}

function findOpenIntent(context: Context, id: string, verb: string): Intent {
  const intent = find(context.store.intents, 'payment_intent', id);
  if (intent.status === 'succeeded' || intent.status === 'canceled') {
    throw unexpectedState(context, intent, verb, `it has a status of ${intent.status}`);
  }
  if (intent.checkoutId) throw unexpectedState(context, intent, verb, 'it belongs to a Checkout Session');
  return intent;
}

function unexpectedState(context: Context, intent: Intent, verb: string, reason: string): StripeRefusal {
  return new StripeRefusal(400, `You cannot ${verb} this PaymentIntent because ${reason}.`, {
    code: 'payment_intent_unexpected_state',
    payment_intent: showIntent(context, intent),
  });
}
