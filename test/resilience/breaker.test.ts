import { EventEmitter } from 'node:events';
import { CamelCasePlugin, Kysely, PostgresDialect } from 'kysely';
import pg from 'pg';
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import type { Dependencies } from '../../activities/dependencies.js';
import { createActivities } from '../../activities/index.js';
import { BreakerOpen, CircuitBreaker } from '../../activities/resilience/circuit-breaker.js';
import { RetryBudget } from '../../activities/resilience/retry-budget.js';
import { connectDatabase } from '../../src/domain/db/connect.js';
import type { Database, Schema } from '../../src/domain/db/schema.js';
import { readGatewayHealth } from '../../src/domain/payments/breaker-state.js';
import { book, BookingRequest } from '../../src/domain/reservations/book.js';
import type { Store } from '../../src/domain/store.js';
import { ProviderOutage, ProviderRejection } from '../../src/providers/failures.js';
import {
  closeBreaker,
  gatewayHealth,
  holdsSpot,
  newGate,
  startAppWithoutRuns,
  tryCharge,
} from '../reservations/harness.js';
import type { TestApp } from '../support/app.js';

const SETTINGS = { failureThreshold: 5, openForMs: 30_000, trialForMs: 16_000 };
const OUTAGE = new ProviderOutage('unavailable', 'Stripe answered 503');

let app: TestApp;

beforeAll(async () => {
  app = await startAppWithoutRuns({ BREAKER_OPEN_FOR: '10m', GATEWAY_TIMEOUT: '30s' });
});
afterAll(() => app.stop());

beforeEach(async () => {
  vi.restoreAllMocks();
  app.advanceClock(10_000);
  await app.sandbox.clearFaults();
  await closeBreaker(app);
});

describe('on a clock that the test moves', () => {
  let nowMs = 0;
  let breaker: CircuitBreaker;
  const clock = () => new Date(nowMs);
  const state = async () => (await readGatewayHealth(app.service.store.db, clock())).breaker;
  const succeed = (by = breaker) => by.guard(async (markHealthy) => markHealthy());

  /** It shares nothing with the others but the database. */
  function breakerOfAnotherProcess() {
    const db = connectDatabase({ url: app.config.DATABASE_URL, poolSize: 5 });
    onTestFinished(() => db.destroy());
    return new CircuitBreaker({ db, clock }, SETTINGS);
  }

  async function fail(times: number, failure: Error = OUTAGE, by = breaker) {
    for (let count = 0; count < times; count++) {
      await expect(by.guard(() => Promise.reject(failure))).rejects.toBe(failure);
    }
  }

  /** Begins a call, which succeeds when the returned function is called. */
  async function beginCall() {
    const gate = newGate();
    const call = breaker.guard((markHealthy) => gate.pass().then(markHealthy));
    await gate.reached;
    return () => (gate.open(), call);
  }

  beforeEach(() => {
    breaker = new CircuitBreaker({ db: app.service.store.db, clock }, SETTINGS);
  });

  test('opens on the fifth failure in a row, and then makes no call for 30 seconds', async () => {
    await fail(4);
    expect(await state()).toBe('CLOSED');
    await fail(1);
    nowMs += 29_999;

    const operation = vi.fn();
    await expect(breaker.guard(operation)).rejects.toMatchObject({ name: 'BreakerOpen', retryAfterMs: 1 });
    expect(operation).not.toHaveBeenCalled();
    expect(await state()).toBe('OPEN');
  });

  test('half-opens after 30 seconds, and closes when the trial succeeds', async () => {
    await fail(5);
    nowMs += 30_000;

    const finishTrial = await beginCall();
    expect(await state()).toBe('HALF_OPEN');
    await finishTrial();

    await fail(4);
    expect(await state()).toBe('CLOSED');
  });

  test('opens for another 30 seconds when the trial fails', async () => {
    await fail(5);
    nowMs += 30_000;

    await fail(1);

    nowMs += 29_999;
    expect(await state()).toBe('OPEN');
    nowMs += 1;
    expect(await state()).toBe('HALF_OPEN');
  });

  test('lets one trial through among 40 callers in two processes', async () => {
    const breakers = [breaker, breakerOfAnotherProcess()];
    await fail(5);
    nowMs += 30_000;
    const gate = newGate();
    const trial = vi.fn((markHealthy: () => void) => gate.pass().then(markHealthy));
    const refusals: unknown[] = [];

    const calls = Array.from({ length: 40 }, (_, index) =>
      breakers[index % 2]!.guard(trial).catch((failure) => refusals.push(failure)),
    );
    await expect.poll(() => refusals.length + trial.mock.calls.length).toBe(40);
    gate.open();
    await Promise.all(calls);

    expect(trial).toHaveBeenCalledOnce();
    expect(refusals).toEqual(Array(39).fill(expect.any(BreakerOpen)));
    expect(await state()).toBe('CLOSED');
  });

  test('is one breaker for all processes, including one that starts later', async () => {
    const other = breakerOfAnotherProcess();
    await fail(4);
    await succeed(other);
    await fail(3);
    expect(await state()).toBe('CLOSED');

    await fail(2, OUTAGE, other);

    for (const by of [breaker, other, breakerOfAnotherProcess()]) {
      await expect(succeed(by)).rejects.toThrow(BreakerOpen);
    }
  });

  test('hands on a trial whose process died, and ignores its late result', async () => {
    await fail(5);
    nowMs += 30_000;
    const finishLostTrial = await beginCall();
    nowMs += 15_999;
    await expect(succeed()).rejects.toThrow(BreakerOpen);
    nowMs += 1;

    await fail(1);
    await finishLostTrial();

    expect(await state()).toBe('OPEN');
  });

  test('is not closed by a call that began before it opened', async () => {
    const finishEarlyCall = await beginCall();
    await fail(5);

    await finishEarlyCall();

    expect(await state()).toBe('OPEN');
  });

  test('is neither reset nor closed by a successful read', async () => {
    const read = () => breaker.guard(async () => 'an intent');
    await fail(4);
    await read();
    await fail(1);
    expect(await state()).toBe('OPEN');

    nowMs += 30_000;
    await read();
    expect(await state()).toBe('HALF_OPEN');
    await succeed();
    expect(await state()).toBe('CLOSED');
  });

  test.each([
    ['a replayed error', new ProviderOutage('replayed', 'Stripe answered 500')],
    ['an object that the key cannot read', new ProviderOutage('denied', 'Stripe answered 404')],
    ['a key in flight', new ProviderOutage('in_flight', 'Stripe answered 409')],
    ['a rejected request', new ProviderRejection('amount_too_small', 'Stripe answered 400')],
    ['a bug', new TypeError('undefined is not a function')],
  ])('does not count %s as an outage', async (_name, failure) => {
    await fail(5, failure);

    expect(await state()).toBe('CLOSED');
  });
});

describe('in front of the gateway', () => {
  test('opens when every charge fails, after which no call reaches the gateway', async () => {
    await app.putLot('prepaid-only', { allowPayAtGate: false });
    const [first, second, third] = [
      await app.reserveAsync(),
      await app.reserveAsync(),
      await app.reserveAsync(),
    ];
    await app.sandbox.setFaults({ rates: { FAIL_BEFORE_CHARGE: 1 } });

    for (const attempt of [1, 2, 3]) {
      await expect(tryCharge(app.service, first, attempt)).rejects.toMatchObject({ type: 'ProviderOutage' });
    }
    expect(await tryCharge(app.service, first, 4)).toMatchObject({ state: 'UNKNOWN' });
    await expect(tryCharge(app.service, second)).rejects.toMatchObject({ type: 'ProviderOutage' });
    expect(await gatewayHealth(app)).toMatchObject({ breaker: 'OPEN', consecutiveFailures: 5 });
    const { gatewayRequests } = await app.sandbox.counts();

    expect(await tryCharge(app.service, second, 2)).toMatchObject({ state: 'UNKNOWN' });
    expect(await tryCharge(app.service, third)).toEqual({ state: 'SETTLED' });
    const degraded = await app.reserve();
    const refused = await app.reserve({ lotId: 'prepaid-only' });

    expect(await app.sandbox.counts()).toMatchObject({ gatewayRequests, charges: 0 });
    expect(await app.reservation(second)).toMatchObject({ status: 'PAYMENT_PENDING' });
    expect(await app.reservation(third)).toMatchObject({ status: 'PAY_AT_GATE' });
    // No workflow runs in this app, so the request itself made these outcomes.
    expect(degraded).toMatchObject({ status: 201, body: { status: 'PAY_AT_GATE', dueMinor: 1500 } });
    expect(refused).toMatchObject({ status: 503, body: { code: 'gateway_unavailable' } });
    expect(await holdsSpot(app, refused.headers.location!.split('/').at(-1)!)).toBe(false);
  });

  test('stays closed however many cards are declined', async () => {
    for (let count = 0; count < 6; count++) {
      const id = await app.reserveAsync({ payment: { method: 'card', token: 'pm_card_chargeDeclined' } });
      await expect(tryCharge(app.service, id)).rejects.toMatchObject({ nonRetryable: true });
    }

    expect(await gatewayHealth(app)).toMatchObject({ breaker: 'CLOSED', consecutiveFailures: 0 });
  });

  test('a stalled twin cannot charge a booking that was degraded', async () => {
    const { gateway } = app.service;
    const createIntent = gateway.createIntent.bind(gateway);
    const gate = newGate();
    vi.spyOn(gateway, 'createIntent').mockImplementationOnce(async (order) => {
      const intent = await createIntent(order);
      await gate.pass();
      return intent;
    });
    const id = await app.reserveAsync();
    const twin = tryCharge(app.service, id);
    await gate.reached;

    await app.sandbox.failNext('DOWN');
    await tryCharge(app.service, id, 4);
    gate.open();

    expect(await twin).toEqual({ state: 'SETTLED' });
    expect(await app.reservation(id)).toMatchObject({ status: 'PAY_AT_GATE', dueMinor: 1500 });
    expect(await app.sandbox.books({ reservationId: id })).toMatchObject({ confirms: [], charges: [] });
  });

  test('twins that run side by side charge once', async () => {
    const id = await app.reserveAsync();

    await Promise.allSettled([1, 1, 2, 3].map((attempt) => tryCharge(app.service, id, attempt)));

    expect((await app.sandbox.books({ reservationId: id })).charges).toHaveLength(1);
    expect(await app.reservation(id)).toMatchObject({ paidMinor: 1500 });
  });

  test('with the retry budget spent, the first failure degrades the booking', async () => {
    const id = await app.reserveAsync();
    const budget = new RetryBudget(() => new Date(0));
    while (budget.trySpend());
    await app.sandbox.failNext('DOWN');

    await tryCharge({ ...app.service, budget }, id);

    expect(await app.reservation(id)).toMatchObject({ status: 'PAY_AT_GATE' });
  });
});

describe('what resilience costs', () => {
  const passThrough = (): Partial<Dependencies> => ({
    breaker: { guard: (operation) => operation(() => {}) },
    budget: { noteFirstAttempt: () => {}, trySpend: () => true },
  });
  const real = (store: Store): Partial<Dependencies> => ({
    breaker: new CircuitBreaker(store, SETTINGS),
    budget: new RetryBudget(store.clock),
  });

  /** Every statement that one paid booking sends, `begin` and `commit` included. */
  async function statementsOfBooking(resilience: typeof real) {
    const statements: string[] = [];
    const db: Database = new Kysely<Schema>({
      dialect: new PostgresDialect({ pool: new pg.Pool({ connectionString: app.config.DATABASE_URL }) }),
      plugins: [new CamelCasePlugin({ maintainNestedObjectKeys: true })],
      log: ({ query }) => void statements.push(query.sql),
    });
    onTestFinished(() => db.destroy());
    const store: Store = { ...app.service.store, db, commits: new EventEmitter() };
    const dependencies = { ...app.service, store, ...resilience(store) };
    const request = BookingRequest.parse(app.bookingRequest());

    const { id } = await book(store, { id: 'app', name: 'app', idempotencyKey: request.plate }, request);
    await createActivities(dependencies).holdSpot(id);
    await tryCharge(dependencies, id).catch(() => tryCharge(dependencies, id, 2));
    expect(await createActivities(dependencies).confirmReservation(id)).toBe('COMPLETED');
    return statements;
  }

  const writesToBreaker = (statements: string[]) => statements.filter((sql) => /^update "breaker"/.test(sql));

  test('a healthy booking sends the same statements with it as without it', async () => {
    const statements = await statementsOfBooking(real);

    expect(statements).toEqual(await statementsOfBooking(passThrough));
    expect(writesToBreaker(statements)).toEqual([]);
  });

  test('a failure costs one write, and the success after it one more', async () => {
    await app.sandbox.failNext('FAIL_BEFORE_CHARGE');

    expect(writesToBreaker(await statementsOfBooking(real))).toHaveLength(2);
  });
});
