import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import Stripe from 'stripe';
import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import type { ServiceOptions } from '../../src/app/service.js';
import { MINUTE_MS } from '../../src/domain/clock.js';
import { sagaOf } from '../../src/domain/runs.js';
import type { FaultPlan, Resend } from '../../src/sandbox/types.js';
import { app, runs, serveOnDevServer } from '../waits/service.js';
import {
  attentionAbout,
  bookAndSuspend,
  CHECKOUT,
  messagesTo,
  moneyOf,
  SUSPENDED,
  THREE_D_SECURE,
  timelineOf,
  untilQuiet,
} from '../waits/support.js';

const [SECRET, OLD_SECRET] = ['whsec_current', 'whsec_previous'];
const LOST: FaultPlan = { rates: { WEBHOOK_LOST: 1 } };

serveOnDevServer({ settings: { STRIPE_WEBHOOK_SECRET: `${SECRET},${OLD_SECRET}` } });

beforeAll(async () => void (await app.putLot('main', { spots: 40 })));

afterEach(() => app.sandbox.clearFaults());

async function resend(reservationId: string, type: string, how?: Resend) {
  const [event] = await app.sandbox.events({ reservationId, type });
  await app.sandbox.resendEvent(event!.id, how);
}

async function expectPaidOnce(id: string) {
  const { driver } = await app.untilReservation(id, { status: 'COMPLETED' });
  await untilQuiet(app);
  expect(await app.reservation(id)).toMatchObject({ paidMinor: 1500, refundingMinor: 0, refundedMinor: 0 });
  expect(await moneyOf(app, id)).toEqual({ charged: [1500], refunded: [] });
  expect(await messagesTo(app, driver.phone)).toEqual([expect.stringContaining('Parking confirmed')]);
  const timeline = await timelineOf(app, 'reservations', id);
  expect(timeline.filter(({ type }) => type === 'payment.received')).toHaveLength(1);
}

describe('paying', () => {
  test.each([
    ['a hosted checkout', CHECKOUT],
    ['a card that needs 3-D Secure', THREE_D_SECURE],
  ])('%s suspends the booking until the webhook confirms it', async (_, fields) => {
    const { status, body } = await app.reserve(fields);
    expect(status).toBe(202);
    const { id, paymentUrl, driver } = await app.untilReservation(body.id, {
      status: 'PAYMENT_PENDING',
      ...SUSPENDED,
    });
    expect(await messagesTo(app, driver.phone)).toEqual([]);

    expect(await app.sandbox.pay(paymentUrl!)).toBe(303);

    await expectPaidOnce(id);
    expect((await app.reservation(id)).paymentUrl).toBeUndefined();
  });

  test("a first try's failure does not end the wait, and the second try pays", async () => {
    const waiting = await bookAndSuspend(app, CHECKOUT);

    await app.sandbox.pay(waiting.paymentUrl!, 'decline');
    await untilQuiet(app);
    expect(await app.reservation(waiting.id)).toEqual(waiting);

    await app.sandbox.pay(waiting.paymentUrl!);
    await expectPaidOnce(waiting.id);
  });

  test("a first try's failure that arrives after the second try's success changes nothing", async () => {
    const { id, paymentUrl } = await bookAndSuspend(app, CHECKOUT);
    await app.sandbox.setFaults(LOST);
    await app.sandbox.pay(paymentUrl!, 'decline');
    await app.sandbox.clearFaults();
    await app.sandbox.pay(paymentUrl!);
    await app.untilReservation(id, { status: 'COMPLETED' });

    await resend(id, 'payment_intent.payment_failed');

    await expectPaidOnce(id);
  });

  test('a checkout paid just before a cancellation, unknown to us, is refunded', async () => {
    const { id, paymentUrl } = await bookAndSuspend(app, CHECKOUT);
    await app.sandbox.setFaults(LOST);
    await app.sandbox.pay(paymentUrl!);

    await app.api.post(`/v1/reservations/${id}/cancel`);

    await app.untilReservation(id, { status: 'CANCELLED', paidMinor: 1500, refundedMinor: 1500 });
    expect(await moneyOf(app, id)).toEqual({ charged: [1500], refunded: [1500] });
  });
});

describe('delivery', () => {
  test.each(['WEBHOOK_DUPLICATE', 'WEBHOOK_LATE'] as const)('%s confirms the booking once', async (mode) => {
    const { id, paymentUrl } = await bookAndSuspend(app, CHECKOUT);
    await app.sandbox.setFaults({ rates: { [mode]: 1 }, lateMs: 500 });

    await app.sandbox.pay(paymentUrl!);

    await expectPaidOnce(id);
    expect((await app.sandbox.counts()).faultHits[mode]).toBeGreaterThan(0);
  });

  test('ten copies on two API processes, and another id for the same payment, count once', async () => {
    const other = await app.startAnother({ role: 'api' });
    const { id, paymentUrl } = await bookAndSuspend(app, CHECKOUT);
    await app.sandbox.setFaults(LOST);
    await app.sandbox.pay(paymentUrl!);
    const targets = [app, other.service].map(({ url }) => ({
      url: `${url}/webhooks/stripe`,
      secret: SECRET,
    }));
    await app.sandbox.setWebhookTargets(targets);

    await Promise.all([
      resend(id, 'checkout.session.completed', { copies: 5 }),
      resend(id, 'checkout.session.completed', { newId: true }),
    ]);

    await expectPaidOnce(id);
    await app.sandbox.setWebhookTargets(targets.slice(0, 1));
    await other.service.stop();
  });

  test('a webhook that overtakes the reply to the charge is applied once, and the reply undoes nothing', async () => {
    const worker: ServiceOptions['worker'] = (_, { gateway }) => {
      const confirmIntent = gateway.confirmIntent.bind(gateway);
      gateway.confirmIntent = async (request) => {
        const reply = await confirmIntent(request);
        await replyMayArrive;
        return reply;
      };
      return {};
    };
    let letReplyArrive = () => {};
    const replyMayArrive = new Promise<void>((resolve) => (letReplyArrive = resolve));
    await app.restart({ worker });
    const id = await app.reserveAsync();

    await app.untilReservation(id, { paidMinor: 1500 });
    letReplyArrive();

    await expectPaidOnce(id);
    expect(await runs.resultOf(sagaOf({ id }))).toBe('COMPLETED');
  });

  test('a webhook that arrives while Temporal cannot be reached is stored, and applied when it can', async () => {
    const { id, paymentUrl } = await bookAndSuspend(app, CHECKOUT);
    await runs.untilTimer(sagaOf({ id }));
    const deadEnd = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
    await once(deadEnd, 'listening');
    const { port } = deadEnd.address() as AddressInfo;
    await app.restart({ role: 'api' }, { TEMPORAL_ADDRESS: `127.0.0.1:${port}` });

    await app.sandbox.pay(paymentUrl!);

    await app.untilReservation(id, { paidMinor: 1500, execution: { status: 'RUNNING' } });
    await expect.poll(() => app.sandbox.counts()).toMatchObject({ pendingWebhooks: 0 });
    await app.restart();
    deadEnd.close();
    await expectPaidOnce(id);
  });
});

describe('trust', () => {
  function post(event: object, secret: string, ageSeconds = 0) {
    const payload = JSON.stringify(event, null, 2);
    const timestamp = Math.floor(Date.now() / 1000) - ageSeconds;
    const signature = Stripe.webhooks.generateTestHeaderString({ payload, secret, timestamp });
    return app.api.send('POST', '/webhooks/stripe', payload, { 'Stripe-Signature': signature });
  }

  function succeeded(id: string, metadata: object) {
    const object = { id: `pi_${id}`, status: 'succeeded', amount_received: 1500, currency: 'eur', metadata };
    return { id: `evt_${id}`, type: 'payment_intent.succeeded', livemode: false, data: { object } };
  }

  test('a missing, wrong or stale signature is refused and stores nothing; either listed secret works', async () => {
    const event = succeeded('signed', {});

    expect((await app.api.send('POST', '/webhooks/stripe', event)).status).toBe(401);
    expect((await post(event, 'whsec_unknown')).status).toBe(401);
    expect((await post(event, SECRET, 6 * 60)).status).toBe(401);

    expect(await post(event, OLD_SECRET)).toMatchObject({ status: 200, body: { duplicate: false } });
    expect(await post(event, SECRET)).toMatchObject({ status: 200, body: { duplicate: true } });
  });

  test('an event that says "paid" confirms nothing while the gateway shows no payment', async () => {
    const waiting = await bookAndSuspend(app, CHECKOUT);

    await post(succeeded('unfounded', { attemptId: `${waiting.id}.1`, reservationId: waiting.id }), SECRET);

    await app.untilDelivered();
    expect(await app.reservation(waiting.id)).toEqual(waiting);
  });

  test('a payment that Holdfast did not start confirms nothing, and is kept for review', async () => {
    const waiting = await bookAndSuspend(app, CHECKOUT);

    await post(succeeded('stray', { reservationId: waiting.id }), SECRET);

    expect(await app.reservation(waiting.id)).toEqual(waiting);
    expect(await app.attention()).toContainEqual(
      expect.objectContaining({ kind: 'unmatched_money', summary: expect.stringContaining('pi_stray') }),
    );
  });

  test('a signed test-mode event that names a live reservation confirms nothing, and is kept for review', async () => {
    await app.restart({}, { STRIPE_SECRET_KEY: 'sk_live_sandbox' });
    const waiting = await bookAndSuspend(app, CHECKOUT);
    await app.sandbox.setFaults(LOST);
    await app.sandbox.pay(waiting.paymentUrl!);

    await resend(waiting.id, 'checkout.session.completed', { newId: true, flipLivemode: true });

    await untilQuiet(app);
    expect(await app.reservation(waiting.id)).toEqual(waiting);
    expect(await attentionAbout(app, waiting.id)).toMatchObject([
      { kind: 'unmatched_money', summary: expect.stringContaining('test mode') },
    ]);
    await app.restart();
  });

  test('a payment that the gateway shows is kept, even if its webhook comes after our deadline', async () => {
    const { id, paymentUrl } = await bookAndSuspend(app, CHECKOUT);
    await app.sandbox.setFaults(LOST);
    await app.sandbox.pay(paymentUrl!);
    await app.untilDelivered();
    app.advanceClock(20 * MINUTE_MS);

    await resend(id, 'checkout.session.completed');

    await expectPaidOnce(id);
  });
});
