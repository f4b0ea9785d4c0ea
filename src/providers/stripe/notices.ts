import Stripe from 'stripe';
import type { GatewayNotice } from '../../domain/payments/gateway-facts.js';
import { fieldOf, fingerprint } from '../calls.js';

const TOPICS = new Map<string, GatewayNotice['topic']>([
  ['payment_intent.succeeded', 'payment'],
  ['payment_intent.payment_failed', 'payment'],
  ['payment_intent.canceled', 'payment'],
  ['checkout.session.completed', 'payment'],
  ['checkout.session.expired', 'payment'],
  ['checkout.session.async_payment_succeeded', 'payment'],
  ['checkout.session.async_payment_failed', 'payment'],
  ['refund.created', 'refund'],
  ['refund.updated', 'refund'],
  ['refund.failed', 'refund'],
  ['charge.refunded', 'refund'],
  ['charge.refund.updated', 'refund'],
  ['charge.dispute.created', 'dispute'],
  ['charge.dispute.updated', 'dispute'],
  ['charge.dispute.closed', 'dispute'],
  ['charge.dispute.funds_withdrawn', 'dispute'],
  ['charge.dispute.funds_reinstated', 'dispute'],
]);

/**
 * Null if no secret signed this body in the last five minutes. Payloads follow the endpoint's API
 * version, not the SDK's, so no field is taken for granted.
 */
export function readStripeNotice(
  rawBody: Buffer,
  signature: string | undefined,
  secrets: string[],
): GatewayNotice | null {
  if (!signature || !secrets.some((secret) => isSigned(rawBody, signature, secret))) return null;

  const event = jsonOf(rawBody);
  const type = textOf(event, 'type') ?? 'unknown';
  const topic = TOPICS.get(type) ?? null;
  const object = fieldOf(fieldOf(event, 'data'), 'object');
  const objectId = textOf(object, 'id');
  const metadata = fieldOf(object, 'metadata');
  return {
    messageId: textOf(event, 'id') ?? `body_${fingerprint(rawBody)}`,
    type,
    topic,
    claimsPaid:
      type === 'payment_intent.succeeded' ||
      (topic === 'payment' && textOf(object, 'payment_status') === 'paid'),
    livemode: fieldOf(event, 'livemode') === true,
    objectId,
    intentId: type.startsWith('payment_intent.')
      ? objectId
      : (textOf(object, 'payment_intent') ?? textOf(fieldOf(object, 'payment_intent'), 'id')),
    attemptId: textOf(metadata, 'attemptId'),
    reservationId: textOf(metadata, 'reservationId'),
  };
}

function isSigned(rawBody: Buffer, signature: string, secret: string): boolean {
  const { webhooks } = Stripe;
  try {
    return webhooks.signature?.verifyHeader(rawBody, signature, secret, webhooks.DEFAULT_TOLERANCE) === true;
  } catch {
    return false;
  }
}

function jsonOf(rawBody: Buffer): unknown {
  try {
    return JSON.parse(rawBody.toString());
  } catch {
    return undefined;
  }
}

function textOf(value: unknown, name: string): string | null {
  const field = fieldOf(value, name);
  return typeof field === 'string' && field !== '' ? field : null;
}
