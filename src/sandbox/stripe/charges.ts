import { nowSeconds, type Context } from '../context.js';
import { newId } from '../store.js';
import type { Charge, Intent, WireObject } from './records.js';

export function recordCharge(context: Context, intent: Intent, paid: boolean): Charge {
  const { id: intentId, idempotencyKey = null, reservationId, amount, currency, livemode, metadata } = intent;
  const terms = { intentId, idempotencyKey, reservationId, amount, currency, livemode, metadata };
  if (paid) context.store.increment('paidCharges');
  return context.store.charges.save({ ...terms, id: newId('ch_'), created: nowSeconds(context), paid });
}

export function showCharge(charge: Charge): WireObject {
  const { id, amount, created, currency, livemode, metadata, paid } = charge;
  return {
    id,
    object: 'charge',
    amount,
    amount_captured: paid ? amount : 0,
    captured: paid,
    created,
    currency,
    livemode,
    metadata,
    paid,
    payment_intent: charge.intentId,
    status: paid ? 'succeeded' : 'failed',
  };
}
