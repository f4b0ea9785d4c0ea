import type { RouteConfig } from '@asteasolutions/zod-to-openapi';
import express, { Router, type Request } from 'express';
import { z } from 'zod';
import { line, parseInput } from '../../domain/input/fields.js';
import { recordDeliveryReport } from '../../domain/messages/outbox.js';
import { ExternalEvent, receiveExternalEvent } from '../../domain/payments/external-events.js';
import { receiveGatewayNotice } from '../../domain/payments/gateway-notices.js';
import { Refusal } from '../../domain/refusal.js';
import { transact } from '../../domain/store.js';
import { isSignedEvent } from '../../providers/standard-webhooks.js';
import { readStripeNotice } from '../../providers/stripe/notices.js';
import { isSignedByTwilio } from '../../providers/twilio.js';
import type { Parts } from '../assemble.js';
import { MAX_BODY_BYTES, refuseMethod } from './endpoint.js';
import { describeRefusals, jsonAnswer } from './openapi.js';
import { BrokenJson } from './problems.js';

const MAX_STRIPE_BYTES = 1024 * 1024;

const EventHeaders = z.object({
  'webhook-id': line(255),
  'webhook-timestamp': z.string(),
  'webhook-signature': z.string(),
});
const DeliveryReport = z.object({
  messageId: line(300),
  MessageStatus: line(30),
  ErrorCode: z
    .string()
    .regex(/^\d{0,9}$/)
    .optional(),
});

/** Each sender's own signature is checked on the bytes as sent. Nothing is stored before that, or answered before it is stored. */
export function webhookRoutes({ store, config, gateway }: Parts): Router {
  const router = Router();
  const raw = (limit: number): express.RequestHandler => express.raw({ limit, type: () => true });

  router.post('/webhooks/events', raw(MAX_BODY_BYTES), async (request, response) => {
    const body = bytesOf(request);
    if (!isSignedEvent(body, request.headers, config.EVENTS_WEBHOOK_SECRET)) throw badSignature();
    const messageId = parseInput(EventHeaders, request.headers)['webhook-id'];
    const event = parseInput(ExternalEvent, parseJson(body));
    response.json(
      await transact(store, 'external provider', (change) => receiveExternalEvent(change, messageId, event)),
    );
  });

  router.post('/webhooks/stripe', raw(MAX_STRIPE_BYTES), async (request, response) => {
    const notice = readStripeNotice(
      bytesOf(request),
      request.get('Stripe-Signature'),
      config.STRIPE_WEBHOOK_SECRET,
    );
    if (!notice) throw badSignature();
    response.json(await receiveGatewayNotice(store, notice, gateway.livemode));
  });

  router.post(
    '/webhooks/twilio',
    express.urlencoded({ limit: MAX_BODY_BYTES }),
    async (request, response) => {
      const params = (request.body ?? {}) as Record<string, string>;
      const signature = request.get('X-Twilio-Signature');
      const url = config.PUBLIC_URL + request.originalUrl;
      if (!isSignedByTwilio({ authToken: config.TWILIO_AUTH_TOKEN, signature, url, params }))
        throw badSignature();
      const { messageId, MessageStatus, ErrorCode } = parseInput(DeliveryReport, {
        ...params,
        ...request.query,
      });
      await recordDeliveryReport(store, { messageId, status: MessageStatus, errorCode: ErrorCode });
      response.status(204).end();
    },
  );

  return router.all(
    WEBHOOK_DOCS.map(({ path }) => path),
    refuseMethod(['POST']),
  );
}

function bytesOf(request: Request): Buffer {
  return (request.body as Buffer | undefined) ?? Buffer.alloc(0);
}

function parseJson(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    throw new BrokenJson();
  }
}

function badSignature(): Refusal {
  return new Refusal('bad_signature', 'The signature is missing, wrong or more than five minutes old.');
}

const REFUSED = describeRefusals(['bad_signature', 'invalid_request', 'rate_limited']);

export const WEBHOOK_DOCS: RouteConfig[] = [
  {
    method: 'post',
    path: '/webhooks/events',
    tags: ['webhooks'],
    summary: 'Report a payment from any provider, signed as Standard Webhooks describes',
    request: {
      headers: EventHeaders,
      body: { required: true, content: { 'application/json': { schema: ExternalEvent } } },
    },
    responses: {
      200: jsonAnswer('Stored', z.object({ matched: z.array(z.string()), duplicate: z.boolean() })),
      ...REFUSED,
    },
  },
  {
    method: 'post',
    path: '/webhooks/stripe',
    tags: ['webhooks'],
    summary: "Stripe's events",
    request: { headers: z.object({ 'Stripe-Signature': z.string() }) },
    responses: { 200: jsonAnswer('Stored', z.object({ duplicate: z.boolean() })), ...REFUSED },
  },
  {
    method: 'post',
    path: '/webhooks/twilio',
    tags: ['webhooks'],
    summary: "Twilio's delivery reports",
    request: { headers: z.object({ 'X-Twilio-Signature': z.string() }) },
    responses: { 204: { description: 'Recorded' }, ...REFUSED },
  },
];
