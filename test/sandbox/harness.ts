import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import Stripe from 'stripe';
import { onTestFinished } from 'vitest';
import { SandboxClient } from '../../src/sandbox/client.js';
import { startSandbox, type SandboxOptions } from '../../src/sandbox/index.js';

export const TWILIO_TOKEN = 'twilio-token';
export const WEBHOOK_SECRET = 'whsec_sandbox';
export const RETURN_URL = 'http://127.0.0.1/back';

export async function temporaryFolder() {
  const folder = await mkdtemp(join(tmpdir(), 'holdfast-sandbox-'));
  onTestFinished(() => rm(folder, { recursive: true }));
  return folder;
}

/** A sandbox that lasts for one test, on a clock that the test can push forward. */
export async function openSandbox(options: Partial<SandboxOptions> = {}) {
  const dataDir = options.dataDir ?? (await temporaryFolder());
  let aheadMs = 0;
  const now = () => new Date(Date.now() + aheadMs);
  const sandbox = await startSandbox({ port: 0, twilioAuthToken: TWILIO_TOKEN, now, ...options, dataDir });
  onTestFinished(() => sandbox.close());
  const advanceHours = (hours: number) => (aheadMs += hours * 3_600_000);
  return { ...sandbox, ...clientsOf(sandbox.url), dataDir, advanceHours };
}

export function clientsOf(url: string, secretKey = 'sk_test_sandbox') {
  const { hostname: host, port } = new URL(url);
  const stripe = new Stripe(secretKey, {
    host,
    port,
    protocol: 'http',
    maxNetworkRetries: 0,
    telemetry: false,
  });
  const control = new SandboxClient(url);

  const intent = (
    overrides: Partial<Stripe.PaymentIntentCreateParams> = {},
    options?: Stripe.RequestOptions,
  ) =>
    stripe.paymentIntents.create(
      {
        amount: 2000,
        currency: 'eur',
        payment_method: 'pm_card_visa',
        metadata: { reservationId: 'r1' },
        ...overrides,
      },
      options,
    );

  const checkout = (overrides: Partial<Stripe.Checkout.SessionCreateParams> = {}, name = 'Parking') =>
    stripe.checkout.sessions.create({
      mode: 'payment',
      line_items: [
        { quantity: 2, price_data: { currency: 'eur', unit_amount: 750, product_data: { name } } },
      ],
      success_url: `${RETURN_URL}?session={CHECKOUT_SESSION_ID}`,
      cancel_url: RETURN_URL,
      metadata: { reservationId: 'r1' },
      payment_intent_data: { metadata: { reservationId: 'r1' } },
      ...overrides,
    });

  const confirm = (id: string, options: Stripe.RequestOptions = {}) =>
    stripe.paymentIntents.confirm(
      id,
      { return_url: RETURN_URL },
      { idempotencyKey: `${id}:confirm`, ...options },
    );

  const paid = async (reservationId = 'r1') =>
    (await intent({ confirm: true, metadata: { reservationId } })).id;

  return { stripe, control, intent, checkout, confirm, paid };
}

/** Records what is posted to it, and answers with `status`. */
export async function openReceiver() {
  const posts: { body: string; headers: IncomingHttpHeaders }[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      posts.push({ body, headers: request.headers });
      response.writeHead(receiver.status).end();
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close().closeAllConnections();
  });

  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/hook`;
  const events = () =>
    posts.map(({ body, headers }) =>
      Stripe.webhooks.constructEvent(body, String(headers['stripe-signature']), WEBHOOK_SECRET),
    );
  const receiver = { url, posts, events, status: 200, target: { url, secret: WEBHOOK_SECRET } };
  return receiver;
}
