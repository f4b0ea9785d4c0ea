import { z } from 'zod';
import { nowSeconds, type Context } from '../context.js';
import { HttpUrl, Routes } from '../http.js';
import { newId } from '../store.js';
import type { BookedConfirm } from '../types.js';
import { showCharge } from './charges.js';
import { expireCheckout, findCheckout, showCheckout } from './checkouts.js';
import { showDispute } from './disputes.js';
import { find, StripeRefusal } from './errors.js';
import { cancelIntent, checkCard, confirmIntent, createIntent, showIntent } from './intents.js';
import { ListByIntentParams, listPage, ListParams } from './lists.js';
import { checkChargeable, Currency, Expand, ExpandOnly, Ignored, Integer, listOf } from './params.js';
import { MetadataParam, Text, validate, type Form } from './params.js';
import { createRefund, showRefund } from './refunds.js';

interface StripeRequest {
  /** The object named in the path. */
  id: string;
  form: Form;
  livemode: boolean;
  idempotencyKey: string | undefined;
}

/** A request that has passed validation. Only what `run` returns or throws is saved under its key. */
export interface Operation {
  run: () => object;
  moves?: 'charge' | 'refund';
  confirms?: Omit<BookedConfirm, 'idempotencyKey'>;
}

type Endpoint = (context: Context, request: StripeRequest) => Operation;

export const ENDPOINTS = new Routes<Endpoint>({
  'POST /v1/payment_intents': newIntent,
  'POST /v1/payment_intents/:id/confirm': confirmation,
  'POST /v1/payment_intents/:id/cancel': cancellation,
  'POST /v1/checkout/sessions': newCheckout,
  'POST /v1/checkout/sessions/:id/expire': expiry,
  'POST /v1/refunds': newRefund,

  'GET /v1/payment_intents/:id': reading(ExpandOnly, (context, _, id) =>
    showIntent(context, find(context.store.intents, 'payment_intent', id)),
  ),
  'GET /v1/checkout/sessions/:id': reading(ExpandOnly, (context, { expand }, id) =>
    showCheckout(context, findCheckout(context, id), expand),
  ),
  'GET /v1/refunds/:id': reading(ExpandOnly, ({ store }, _, id) =>
    showRefund(find(store.refunds, 'refund', id)),
  ),
  'GET /v1/disputes/:id': reading(ExpandOnly, ({ store }, _, id) =>
    showDispute(find(store.disputes, 'dispute', id)),
  ),

  'GET /v1/payment_intents': reading(ListParams, (context, params) =>
    listPage(context.store.intents, context.store.intents.all(), params, (intent) =>
      showIntent(context, intent),
    ),
  ),
  'GET /v1/charges': reading(ListParams, ({ store: { charges } }, params) =>
    listPage(charges, charges.all(), params, showCharge),
  ),
  'GET /v1/refunds': reading(ListByIntentParams, ({ store: { refunds } }, params) =>
    listPage(refunds, refunds.where('intent', params.payment_intent), params, showRefund),
  ),
  'GET /v1/disputes': reading(ListByIntentParams, ({ store: { disputes } }, params) =>
    listPage(disputes, disputes.where('intent', params.payment_intent), params, showDispute),
  ),
});

function reading<T>(
  schema: z.ZodType<T>,
  read: (context: Context, params: T, id: string) => object,
): Endpoint {
  return (context, { id, form }) => {
    const params = validate(schema, form);
    return { run: () => read(context, params, id) };
  };
}

const ConfirmParams = z.strictObject({
  payment_method: Text,
  return_url: HttpUrl.optional(),
  expand: Expand,
  allowed_payment_method_types: Ignored,
  receipt_email: Ignored,
});

const IntentParams = ConfirmParams.extend({
  amount: Integer,
  currency: Currency,
  confirm: z.stringbool().default(false),
  description: Text,
  metadata: MetadataParam,
  automatic_payment_methods: Ignored,
});

function newIntent(context: Context, { form, livemode, idempotencyKey }: StripeRequest): Operation {
  const params = validate(IntentParams, form);
  const { amount, currency, description, metadata, payment_method: card, return_url: returnUrl } = params;
  checkChargeable(amount, currency);
  checkCard(card);
  const terms = { amount, currency, description, metadata, card, livemode };

  if (!params.confirm) {
    if (returnUrl) throw new StripeRefusal(400, 'return_url needs confirm=true.', { param: 'return_url' });
    return { run: () => showIntent(context, createIntent(context, terms)) };
  }
  return {
    moves: 'charge',
    confirms: { reservationId: metadata.reservationId ?? null, intentId: null },
    run: () =>
      showIntent(
        context,
        confirmIntent(context, createIntent(context, terms).id, { returnUrl, idempotencyKey }),
      ),
  };
}

function confirmation(context: Context, { id, form, idempotencyKey }: StripeRequest): Operation {
  const { payment_method: card, return_url: returnUrl } = validate(ConfirmParams, form);
  const { reservationId } = find(context.store.intents, 'payment_intent', id);
  checkCard(card);
  return {
    moves: 'charge',
    confirms: { reservationId, intentId: id },
    run: () => showIntent(context, confirmIntent(context, id, { card, returnUrl, idempotencyKey })),
  };
}

const CancelParams = ExpandOnly.extend({
  cancellation_reason: z.enum(['abandoned', 'duplicate', 'fraudulent', 'requested_by_customer']).optional(),
});

function cancellation(context: Context, { id, form }: StripeRequest): Operation {
  const { cancellation_reason: reason } = validate(CancelParams, form);
  return { run: () => showIntent(context, cancelIntent(context, id, reason)) };
}

const SHORTEST_CHECKOUT_SECONDS = 30 * 60;
const LONGEST_CHECKOUT_SECONDS = 24 * 60 * 60;

const LineItem = z.strictObject({
  quantity: Integer,
  price_data: z.strictObject({
    currency: Currency,
    unit_amount: Integer,
    product_data: z.strictObject({ name: z.string().min(1), description: Ignored }),
  }),
});

const CheckoutParams = z.strictObject({
  mode: z.literal('payment'),
  line_items: listOf(LineItem),
  success_url: HttpUrl,
  cancel_url: HttpUrl.optional(),
  expires_at: Integer.optional(),
  client_reference_id: Text,
  metadata: MetadataParam,
  payment_intent_data: z.strictObject({ metadata: MetadataParam, description: Ignored }).optional(),
  expand: Expand,
  adaptive_pricing: Ignored,
  allowed_payment_method_types: Ignored,
  customer_email: Ignored,
  locale: Ignored,
  submit_type: Ignored,
});

function newCheckout(context: Context, { form, livemode, idempotencyKey }: StripeRequest): Operation {
  const params = validate(CheckoutParams, form);
  const { line_items: items, metadata } = params;
  const amount = items.reduce((sum, item) => sum + item.quantity * item.price_data.unit_amount, 0);
  const [currency, otherCurrency] = new Set(items.map((item) => item.price_data.currency));
  if (!currency || otherCurrency) {
    throw new StripeRefusal(400, 'All line items must have one currency.', { param: 'line_items' });
  }
  checkChargeable(amount, currency);

  const created = nowSeconds(context);
  const { expires_at: expiresAt = created + LONGEST_CHECKOUT_SECONDS } = params;
  if (expiresAt < created + SHORTEST_CHECKOUT_SECONDS || expiresAt > created + LONGEST_CHECKOUT_SECONDS) {
    throw new StripeRefusal(400, 'expires_at must be 30 minutes to 24 hours from now.', {
      param: 'expires_at',
    });
  }

  const run = (): object => {
    const checkout = context.store.checkouts.save({
      id: newId(livemode ? 'cs_live_' : 'cs_test_'),
      status: 'open',
      reservationId: metadata.reservationId ?? null,
      description: items.map((item) => item.price_data.product_data.name).join(', '),
      successUrl: params.success_url,
      cancelUrl: params.cancel_url,
      clientReferenceId: params.client_reference_id,
      intentMetadata: params.payment_intent_data?.metadata ?? {},
      amount,
      currency,
      created,
      expiresAt,
      livemode,
      metadata,
      idempotencyKey,
    });
    return showCheckout(context, checkout);
  };
  return { run };
}

function expiry(context: Context, { id, form }: StripeRequest): Operation {
  const { expand } = validate(ExpandOnly, form);
  return { run: () => showCheckout(context, expireCheckout(context, findCheckout(context, id)), expand) };
}

const RefundParams = ExpandOnly.extend({
  payment_intent: z.string(),
  amount: Integer.pipe(z.number().min(1)).optional(),
  reason: z.enum(['duplicate', 'fraudulent', 'requested_by_customer']).optional(),
  metadata: MetadataParam,
});

function newRefund(context: Context, { form }: StripeRequest): Operation {
  const { payment_intent: intentId, amount, reason, metadata } = validate(RefundParams, form);
  return {
    moves: 'refund',
    run: () => showRefund(createRefund(context, { intentId, amount, reason, metadata })),
  };
}
