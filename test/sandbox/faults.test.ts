import { describe, expect, test } from 'vitest';
import { failureOf } from '../providers/scripted-server.js';
import { openSandbox } from './harness.js';

/** How a call ends that is still unanswered when the sandbox closes. A short timeout could end it unsent. */
const NO_ANSWER = { type: 'StripeConnectionError' };

const confirmByHand = (url: string, id: string, signal?: AbortSignal) =>
  fetch(`${url}/v1/payment_intents/${id}/confirm`, {
    method: 'POST',
    headers: { authorization: 'Bearer sk_test_sandbox' },
    signal,
  });

describe('an idempotency key', () => {
  test('replays a success and a decline', async () => {
    const { control, intent, confirm } = await openSandbox();
    const [good, bad] = [await intent(), await intent({ payment_method: 'pm_card_chargeDeclined' })];
    expect((await confirm(good.id)).lastResponse.headers['idempotent-replayed']).toBeUndefined();
    await expect(confirm(bad.id)).rejects.toMatchObject({ statusCode: 402 });

    expect((await confirm(good.id)).lastResponse.headers['idempotent-replayed']).toBe('true');
    await expect(confirm(bad.id)).rejects.toMatchObject({
      statusCode: 402,
      headers: { 'idempotent-replayed': 'true' },
    });
    expect((await control.counts()).charges).toBe(1);
  });

  test('refuses changed parameters, and is not used up by invalid ones', async () => {
    const { intent } = await openSandbox();
    const key = { idempotencyKey: 'k' };
    await expect(intent({ amount: 1 }, key)).rejects.toMatchObject({ code: 'amount_too_small' });
    await intent({ amount: 100 }, key);
    await expect(intent({ amount: 200 }, key)).rejects.toMatchObject({ type: 'StripeIdempotencyError' });
  });

  test('charges again once forgotten, after 24 hours or on demand', async () => {
    const { control, intent, advanceHours } = await openSandbox();
    const chargesAfterPaying = async () => {
      await intent({ confirm: true }, { idempotencyKey: 'k' });
      return (await control.counts()).charges;
    };

    expect(await chargesAfterPaying()).toBe(1);
    advanceHours(23);
    expect(await chargesAfterPaying()).toBe(1);
    advanceHours(1);
    expect(await chargesAfterPaying()).toBe(2);
    await control.forgetKeys();
    expect(await chargesAfterPaying()).toBe(3);
  });
});

describe('a fault', () => {
  test('FAIL_BEFORE_CHARGE takes nothing and leaves the key free', async () => {
    const { control, intent, confirm } = await openSandbox();
    await control.failNext('FAIL_BEFORE_CHARGE');
    const { id } = await intent();

    await expect(confirm(id)).rejects.toMatchObject({ statusCode: 503 });
    expect(await control.counts()).toMatchObject({
      charges: 0,
      confirms: 1,
      faultHits: { FAIL_BEFORE_CHARGE: 1 },
    });
    expect((await confirm(id)).status).toBe('succeeded');
  });

  test.each([
    [false, 0],
    [true, 1],
  ])('STORED_500 is replayed for its key (moves money: %s)', async (stored500MovesMoney, charges) => {
    const { control, intent, confirm } = await openSandbox();
    await control.setFaults({ next: ['STORED_500'], stored500MovesMoney });
    const { id } = await intent();

    await expect(confirm(id)).rejects.toMatchObject({ statusCode: 500 });
    await expect(confirm(id)).rejects.toMatchObject({
      statusCode: 500,
      headers: { 'idempotent-replayed': 'true' },
    });
    expect((await control.counts()).charges).toBe(charges);
  });

  test('CHARGE_THEN_TIMEOUT takes the money and never answers', async () => {
    const { control, intent, confirm, close } = await openSandbox();
    await control.failNext('CHARGE_THEN_TIMEOUT');
    const { id } = await intent();

    const first = failureOf(confirm(id));
    await expect.poll(() => control.counts()).toMatchObject({ charges: 1 });
    expect((await confirm(id)).status).toBe('succeeded');
    await close();
    expect(await first).toMatchObject(NO_ANSWER);
  });

  test('a timeout drops a caller who never gives up', async () => {
    const { url, control, intent } = await openSandbox({ hangMs: 10 });
    await control.failNext('CHARGE_THEN_TIMEOUT');
    const { id } = await intent();

    await expect(confirmByHand(url, id)).rejects.toThrow('fetch failed');
  });

  test('REFUND_THEN_TIMEOUT waits for a refund, makes it and never answers', async () => {
    const { stripe, control, paid, close } = await openSandbox();
    await control.failNext('REFUND_THEN_TIMEOUT');
    const refund = { payment_intent: await paid(), amount: 500 };

    const first = failureOf(stripe.refunds.create(refund, { idempotencyKey: 'k' }));
    await expect.poll(() => control.counts()).toMatchObject({ refunds: 1 });
    await stripe.refunds.create(refund, { idempotencyKey: 'k' });
    expect((await control.counts()).refunds).toBe(1);
    await close();
    expect(await first).toMatchObject(NO_ANSWER);
  });

  test('SLOW holds its key, and has taken nothing while it waits', async () => {
    const { control, intent, confirm, close } = await openSandbox({ slowMs: 3_600_000 });
    await control.failNext('SLOW');
    const { id } = await intent();

    const first = failureOf(confirm(id));
    await expect.poll(() => control.counts()).toMatchObject({ inFlight: 1, charges: 0 });
    await expect(confirm(id)).rejects.toMatchObject({ statusCode: 409, code: 'idempotency_key_in_use' });
    await close();
    expect(await first).toMatchObject(NO_ANSWER);
  });

  test('SLOW charges after its caller has left, unless the intent was cancelled', async () => {
    const { url, stripe, control, intent } = await openSandbox();
    await control.setFaults({ next: ['SLOW', 'SLOW'], slowMs: 1500 });
    const [kept, cancelled] = [await intent(), await intent()];

    const caller = new AbortController();
    const calls = Promise.allSettled(
      [kept, cancelled].map(({ id }) => confirmByHand(url, id, caller.signal)),
    );
    await expect.poll(() => control.counts()).toMatchObject({ confirms: 2 });
    caller.abort();
    const [cancel] = await Promise.allSettled([stripe.paymentIntents.cancel(cancelled.id)]);
    await calls;

    await expect.poll(() => control.counts()).toMatchObject({ inFlight: 0 });
    const charged = (await control.books()).charges.map(({ intentId }) => intentId);
    expect(charged).toContain(kept.id);
    // On a starved machine the cancel can lose the race, and must then say so.
    expect(charged.includes(cancelled.id)).toBe(cancel.status === 'rejected');
  });

  test('DOWN refuses reads and replays too, until the plan is cleared', async () => {
    const { stripe, control, intent, confirm } = await openSandbox();
    const { id } = await intent();
    await confirm(id);
    await control.setFaults({ rates: { DOWN: 1 } });

    for (const call of [() => intent(), () => confirm(id), () => stripe.paymentIntents.retrieve(id)]) {
      await expect(call()).rejects.toMatchObject({ statusCode: 503 });
    }
    await control.clearFaults();

    expect(await control.faults()).toEqual({});
    expect((await stripe.paymentIntents.retrieve(id)).status).toBe('succeeded');
    expect(await control.counts()).toMatchObject({ gatewayRequests: 6, faultHits: { DOWN: 3 } });
  });

  test('latency holds back every gateway call', async () => {
    const { stripe, control, close } = await openSandbox();
    await stripe.charges.list();
    await control.setFaults({ latencyMs: 3_600_000 });
    const call = failureOf(stripe.charges.list());
    await expect.poll(() => control.counts()).toMatchObject({ inFlight: 1 });
    await close();
    expect(await call).toMatchObject(NO_ANSWER);
  });
});

describe('a fault plan', () => {
  async function statusesUnder(seed: number, readsBetween: boolean) {
    const { stripe, control, paid } = await openSandbox();
    await control.setFaults({ seed, rates: { FAIL_BEFORE_CHARGE: 0.5, STORED_500: 0.5 } });
    const statuses = [];
    for (let call = 0; call < 60; call += 1) {
      statuses.push(await paid().catch((error: unknown) => (error as { statusCode: number }).statusCode));
      if (readsBetween) await stripe.charges.list();
    }
    return statuses;
  }

  test('gives each mode its own share of the calls', async () => {
    const statuses = await statusesUnder(1, false);
    expect(new Set(statuses)).toEqual(new Set([500, 503]));
    expect(Math.abs(statuses.filter((status) => status === 500).length - 30)).toBeLessThan(10);
  });

  test('repeats with its seed, whatever other calls come between', async () => {
    const statuses = await statusesUnder(1, false);
    expect(await statusesUnder(1, true)).toEqual(statuses);
    expect(await statusesUnder(2, false)).not.toEqual(statuses);
  });

  test.each(['{"next":["METEOR"]}', '{"rates":{"METEOR":1}}', '{"rates":{"DOWN":2}}', '{"rate":{}}', '{'])(
    'such as %s is refused, and the last one stands',
    async (body) => {
      const { url, control } = await openSandbox();
      await control.failNext('DOWN');
      expect((await fetch(`${url}/_sandbox/faults`, { method: 'PUT', body })).status).toBe(400);
      expect(await control.faults()).toEqual({ next: ['DOWN'] });
    },
  );
});
