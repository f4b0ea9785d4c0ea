import { z } from 'zod';
import { bookedCharge, bookedDispute, bookedRefund, readBooks, readCounts } from './books.js';
import type { Context } from './context.js';
import { FaultPlanBody } from './faults.js';
import { HttpUrl, json, Routes, type Call, type Reply } from './http.js';
import { closeDispute, openDispute } from './stripe/disputes.js';
import { find, StripeRefusal } from './stripe/errors.js';
import { resendEvent } from './stripe/events.js';
import { forgetKeys } from './stripe/idempotency.js';
import { createIntent, takeMoney } from './stripe/intents.js';
import { createRefund, setRefundStatus } from './stripe/refunds.js';
import type { EventSummary } from './types.js';

/** The routes under `/_sandbox`: the fault plan, the books, and what happens at a gateway unasked. */
export function answerControl(context: Context, call: Call): Reply {
  const route = ROUTES.find(call);
  if (!route) return refuse(404, `There is no ${call.method} ${call.path}. Try GET /_sandbox/books.`);
  try {
    const input: unknown =
      call.method === 'GET'
        ? Object.fromEntries(new URLSearchParams(call.query))
        : JSON.parse(call.body || '{}');
    return json(200, route.handler(context, input, route.id));
  } catch (failure) {
    if (failure instanceof SyntaxError) return refuse(400, 'The body is not valid JSON.');
    if (failure instanceof z.ZodError) return refuse(400, z.prettifyError(failure));
    if (failure instanceof StripeRefusal) return refuse(failure.status, failure.message);
    throw failure;
  }
}

function refuse(status: number, message: string): Reply {
  return json(status, { error: { message } });
}

const Amount = z.int().positive();
const BooksQuery = z.object({ reservationId: z.string().optional(), to: z.string().optional() });
const EventsQuery = z.object({ reservationId: z.string().optional(), type: z.string().optional() });
const TargetsBody = z.strictObject({
  targets: z.array(z.object({ url: HttpUrl, secret: z.string().min(1) })),
});
const ShareOfCharge = z.strictObject({ intentId: z.string(), amount: Amount.optional() });
const RefundStatusBody = z.strictObject({ status: z.enum(['succeeded', 'failed']) });
const DisputeStatusBody = z.strictObject({ status: z.enum(['won', 'lost']) });
const StrayChargeBody = z.strictObject({
  amount: Amount,
  currency: z.string().length(3).toLowerCase(),
  reservationId: z.string().optional(),
  livemode: z.boolean().default(false),
});
const ResendBody = z.strictObject({
  newId: z.boolean().optional(),
  flipLivemode: z.boolean().optional(),
  copies: z.int().min(1).max(100).optional(),
});

const ROUTES = new Routes<(context: Context, input: unknown, id: string) => unknown>({
  'GET /_sandbox/counts': readCounts,
  'GET /_sandbox/books': (context, input) => readBooks(context, BooksQuery.parse(input)),
  'GET /_sandbox/faults': ({ faults }) => faults.plan,

  'PUT /_sandbox/faults': ({ faults }, input) => {
    faults.follow(FaultPlanBody.parse(input));
    return faults.plan;
  },

  'PUT /_sandbox/webhooks': ({ courier }, input) => {
    courier.targets = TargetsBody.parse(input).targets;
    return {};
  },

  'POST /_sandbox/forget-keys': (context) => {
    forgetKeys(context);
    return {};
  },

  'POST /_sandbox/charges': (context, input) => {
    const { reservationId, ...terms } = StrayChargeBody.parse(input);
    const intent = createIntent(context, { ...terms, metadata: reservationId ? { reservationId } : {} });
    const { chargeId = '' } = takeMoney(context, intent);
    return bookedCharge(find(context.store.charges, 'charge', chargeId));
  },

  'POST /_sandbox/refunds': (context, input) =>
    bookedRefund(createRefund(context, { ...ShareOfCharge.parse(input), metadata: {} })),

  'PUT /_sandbox/refunds/:id': (context, input, id) =>
    bookedRefund(setRefundStatus(context, id, RefundStatusBody.parse(input).status)),

  'POST /_sandbox/disputes': (context, input) =>
    bookedDispute(openDispute(context, ShareOfCharge.parse(input))),

  'PUT /_sandbox/disputes/:id': (context, input, id) =>
    bookedDispute(closeDispute(context, id, DisputeStatusBody.parse(input).status)),

  'GET /_sandbox/events': ({ store }, input): EventSummary[] => {
    const query = EventsQuery.parse(input);
    return store.events
      .where('reservation', query.reservationId)
      .filter(({ type }) => query.type === undefined || type === query.type)
      .map(({ id, type, object, reservationId }) => ({ id, type, objectId: object.id, reservationId }));
  },

  'POST /_sandbox/events/:id/resend': (context, input, id) => ({
    id: resendEvent(context, find(context.store.events, 'event', id), ResendBody.parse(input)),
  }),
});
