import { inspect } from 'node:util';
import { describe, expect, test } from 'vitest';
import { StripeGateway } from '../../src/providers/stripe/gateway.js';
import { drip, failureOf, json, PATIENT_MS, type Reply, scriptedServer, silence } from './scripted-server.js';

const secretKey = 'sk_test_secret';
const order = { attemptId: 'a1', reservationId: 'r1', amountMinor: 500, currency: 'USD' };
const card = { ...order, token: 'pm_private' };
const confirmation = { attemptId: 'a1', intentId: 'pi_1', returnUrl: 'http://127.0.0.1/back' };
const refundOrder = { ...order, refundId: 'f1', idempotencyKey: 'f1', intentId: 'pi_1' };
const REPLAYED = { 'idempotent-replayed': 'true' };
const money = { amount: 500, currency: 'usd', created: 1 };

async function gatewayAnswering(replies: Reply[], timeoutMs = PATIENT_MS) {
  const server = await scriptedServer(...replies);
  return { ...server, gateway: new StripeGateway({ secretKey, apiUrl: server.url, timeoutMs }) };
}

const intent = (status: string, headers = {}) =>
  json(200, { id: 'pi_1', status, ...money, amount_received: 400 }, headers);
const error = (status: number, fields = {}, headers = {}) =>
  json(status, { error: { message: `About pm_private and ${secretKey}`, ...fields } }, headers);
const list = (data: object[], more = false) => json(200, { data, has_more: more });
const refund = (id: string, status: string) => ({ id, status, payment_intent: 'pi_1', ...money });

describe('failures', () => {
  test.each([
    ['a wrong key', error(401), 'unavailable'],
    ['a key without the permission', error(403, { param: 'payment_method' }), 'unavailable'],
    ['an account that is not live', error(400, { code: 'testmode_charges_only' }), 'unavailable'],
    ['a parameter that Stripe does not know', error(400, { code: 'parameter_unknown' }), 'unavailable'],
    ['a wrong API address', error(404), 'unavailable'],
    ['a first 500', error(500), 'unavailable'],
    ["a proxy's JSON", json(503, { message: 'down' }), 'unavailable'],
    ["a proxy's page", (response) => response.writeHead(502).end('<html>'), 'unavailable'],
    ['an answer without an amount', json(200, { id: 'pi_1', currency: 'usd' }), 'unavailable'],
    ['a key in flight', error(409, { type: 'idempotency_error' }), 'in_flight'],
    ['a rate limit', error(429), 'rate_limited'],
  ] satisfies [string, Reply, string][])('%s is an outage, sent once', async (_name, reply, kind) => {
    const { gateway, requests } = await gatewayAnswering([reply]);
    const failure = await failureOf(gateway.createIntent(card));
    expect(failure).toMatchObject({ name: 'ProviderOutage', kind });
    expect(inspect(failure)).not.toMatch(/pm_private|sk_test/);
    expect(requests).toHaveLength(1);
  });

  test.each([
    [400, { code: 'resource_missing', param: 'payment_method' }],
    [400, { code: 'amount_too_small' }],
    [402, { code: 'expired_card', type: 'card_error' }],
  ])('a %i with %o is a rejection that does not quote the token', async (status, fields) => {
    const { gateway } = await gatewayAnswering([error(status, fields)]);
    const failure = await failureOf(gateway.createIntent(card));
    expect(failure).toMatchObject({ name: 'ProviderRejection', code: fields.code });
    expect(inspect(failure)).not.toMatch(/pm_private|sk_test/);
  });

  test.each([
    ['a replayed 500', error(500, {}, REPLAYED)],
    ['a key used with other parameters', error(400, { type: 'idempotency_error' })],
  ])('after %s, an unpaid intent is made under another key, but no refund is', async (_name, stuck) => {
    const { gateway, requests } = await gatewayAnswering([stuck, intent('requires_confirmation'), stuck]);

    expect(await gateway.createIntent(card)).toMatchObject({ state: 'unconfirmed' });
    expect(await failureOf(gateway.createRefund(refundOrder))).toMatchObject({ kind: 'replayed' });

    const keys = requests.map(({ headers }) => headers['idempotency-key']);
    expect(keys).toEqual(['a1:create', expect.toSatisfy((key) => key !== 'a1:create'), 'f1']);
  });

  test('passes on Retry-After', async () => {
    const { gateway } = await gatewayAnswering([error(429, {}, { 'retry-after': '7' })]);
    await expect(gateway.confirmIntent(confirmation)).rejects.toMatchObject({ retryAfterMs: 7_000 });
  });

  test.each([silence, drip])('an answer that never ends is a timeout (%#)', async (reply) => {
    const { gateway } = await gatewayAnswering([reply], 200);
    await expect(gateway.fetchPayment('pi_1')).rejects.toMatchObject({ kind: 'timeout' });
  });

  test('a refused connection is an outage', async () => {
    const { gateway, stop } = await gatewayAnswering([]);
    stop();
    await expect(gateway.fetchPayment('pi_1')).rejects.toMatchObject({ kind: 'unavailable' });
  });

  test('a refund of a payment that this account does not know is an outage', async () => {
    const { gateway } = await gatewayAnswering([error(400, { code: 'resource_missing' })]);
    await expect(gateway.createRefund(refundOrder)).rejects.toMatchObject({ kind: 'denied' });
  });

  test.each([
    [403, { kind: 'denied', retryAfterMs: 60_000 }],
    [404, { kind: 'denied', retryAfterMs: 60_000 }],
    [401, { kind: 'unavailable' }],
    [500, { kind: 'unavailable' }],
  ])('a %i about an existing object gives %o', async (status, expected) => {
    const { gateway } = await gatewayAnswering(Array.from({ length: 6 }, () => error(status)));
    await expect(gateway.fetchPayment('pi_1')).rejects.toMatchObject(expected);
    await expect(gateway.voidPayment('pi_1')).rejects.toMatchObject(expected);
    await expect(gateway.listRefunds('pi_1')).rejects.toMatchObject(expected);
    await expect(gateway.listDisputes('pi_1')).rejects.toMatchObject(expected);
    await expect(gateway.createRefund(refundOrder)).rejects.toMatchObject(expected);
  });
});

describe('payments', () => {
  test('reads live mode from the key', () => {
    const modes = ['sk_live_1', 'rk_live_1', 'sk_test_live_1'].map(
      (key) => new StripeGateway({ secretKey: key, timeoutMs: 1 }).livemode,
    );
    expect(modes).toEqual([true, true, false]);
  });

  test('creates and confirms on one connection, with keys from the attempt and no telemetry', async () => {
    const { gateway, requests } = await gatewayAnswering([
      intent('requires_confirmation', { 'request-id': 'req_1' }),
      intent('succeeded'),
    ]);
    await gateway.createIntent(card);
    expect(await gateway.confirmIntent(confirmation)).toMatchObject({ state: 'paid', amountMinor: 400 });
    expect(requests.map(({ headers }) => headers['idempotency-key'])).toEqual(['a1:create', 'a1:confirm']);
    expect(requests[1]?.port).toBe(requests[0]?.port);
    expect(requests[1]?.headers).not.toHaveProperty('x-stripe-client-telemetry');
  });

  test.each(['processing', 'requires_capture', 'a_new_status'])('%s is not an ending', async (status) => {
    const { gateway } = await gatewayAnswering([intent(status)]);
    expect(await gateway.fetchPayment('pi_1')).toMatchObject({ state: 'processing' });
  });

  test('a checkout that is complete and unpaid is still processing', async () => {
    const session = { id: 'cs_1', status: 'complete', payment_status: 'unpaid', amount_total: 500, ...money };
    const { gateway } = await gatewayAnswering([json(200, session)]);
    expect(await gateway.fetchPayment('cs_1')).toMatchObject({ state: 'processing' });
  });

  test.each([
    ['a replayed answer', intent('requires_action', REPLAYED)],
    ['a replayed decline', error(402, { type: 'card_error' }, REPLAYED)],
    ['a wrong-state error', error(400, { code: 'payment_intent_unexpected_state' })],
  ])('%s does not hide that the intent was paid', async (_name, reply) => {
    const { gateway } = await gatewayAnswering([reply, intent('succeeded')]);
    expect(await gateway.confirmIntent(confirmation)).toMatchObject({ state: 'paid' });
  });

  test('a decline that cannot be read back is an outage', async () => {
    const { gateway } = await gatewayAnswering([error(402, { type: 'card_error' }), error(503)]);
    await expect(gateway.confirmIntent(confirmation)).rejects.toMatchObject({ kind: 'unavailable' });
  });

  test('a void that leaves the intent payable fails, and its next try has a new key', async () => {
    const { gateway, requests } = await gatewayAnswering([
      error(400),
      intent('requires_action'),
      intent('canceled'),
    ]);
    await expect(gateway.voidPayment('pi_1')).rejects.toMatchObject({ kind: 'denied' });
    expect(await gateway.voidPayment('pi_1')).toMatchObject({ state: 'void' });
    expect(requests[2]?.headers['idempotency-key']).not.toBe(requests[0]?.headers['idempotency-key']);
  });
});

describe('after the sale', () => {
  test('a replayed refund shows its present state', async () => {
    const { gateway } = await gatewayAnswering([
      json(200, refund('re_1', 'succeeded'), REPLAYED),
      list([{ ...refund('re_1', 'failed'), failure_reason: 'declined' }]),
    ]);
    expect(await gateway.createRefund(refundOrder)).toMatchObject({
      state: 'failed',
      failureReason: 'declined',
    });
  });

  test('lists refunds across pages', async () => {
    const { gateway, requests } = await gatewayAnswering([
      list([refund('re_3', 'requires_action'), refund('re_2', 'canceled')], true),
      list([refund('re_1', 'succeeded')]),
    ]);
    const refunds = await gateway.listRefunds('pi_1');
    expect(refunds.map(({ state }) => state)).toEqual(['pending', 'failed', 'succeeded']);
    expect(requests[1]?.line).toContain('starting_after=re_2');
  });

  test.each([
    ['needs_response', [-500], 'open'],
    ['a_new_status', [], 'open'],
    ['warning_closed', [], 'won'],
    ['won', [-500, 500], 'won'],
    ['lost', [-500], 'lost'],
    ['prevented', [], 'won'],
    ['prevented', [-500], 'lost'],
  ])('a dispute that is %s, having moved %j, is %s', async (status, moved, state) => {
    const dispute = {
      id: 'dp_1',
      status,
      ...money,
      balance_transactions: moved.map((amount) => ({ amount })),
    };
    const { gateway } = await gatewayAnswering([list([dispute])]);
    expect(await gateway.listDisputes('pi_1')).toEqual([
      { gatewayId: 'dp_1', intentId: 'pi_1', state, amountMinor: 500 },
    ]);
  });

  test('the audit sees all money taken, and pages on past failed tries', async () => {
    const charge = { ...money, amount_captured: 500, metadata: {}, captured: true, status: 'succeeded' };
    const charges = [
      { ...charge, id: 'ch_3', payment_intent: null },
      { ...charge, id: 'ch_2', captured: false },
      { ...charge, id: 'ch_1', status: 'failed' },
    ];
    const { gateway } = await gatewayAnswering([list(charges, true)]);
    expect(await gateway.chargesPage({ since: new Date(0) })).toMatchObject({
      items: [{ intentId: 'ch_3', reservationId: null, amountMinor: 500 }],
      next: 'ch_1',
    });
  });
});
