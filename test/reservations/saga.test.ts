import { EventEmitter } from 'node:events';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import type { Activities } from '../../activities/index.js';
import { MINUTE_MS } from '../../src/domain/clock.js';
import { requestCancellation } from '../../src/domain/reservations/cancel.js';
import { sagaOf, workflowIdOf } from '../../src/domain/runs.js';
import { transact } from '../../src/domain/store.js';
import { startTestApp, type TestApp } from '../support/app.js';
import { startTimeSkipping } from '../support/engines.js';
import { closeBreaker, gatewayHealth, holdsSpot, textsTo, timelineOf, untilNoted } from './harness.js';

/** Five tests really wait this long. In all the others, a call that took this long would change the story. */
const TIMEOUT_MS = 6000;
const COMPENSATION = ['cancelUnlessConfirmed', 'undoCharge', 'releaseSpot'];
const CONFIRMED = expect.stringContaining('Parking confirmed');

type Step = (...args: string[]) => Promise<unknown>;
type Trap = (run: () => Promise<unknown>, id: string) => Promise<unknown>;

/** Each stands in for the next try of its step. */
const traps = new Map<keyof Activities, Trap>();
let temporal: Awaited<ReturnType<typeof startTimeSkipping>>;
let app: TestApp;

beforeAll(async () => {
  temporal = await startTimeSkipping();
  app = await startTestApp({
    temporal,
    settings: {
      GATEWAY_TIMEOUT: `${TIMEOUT_MS}ms`,
      BREAKER_OPEN_FOR: temporal.supportsTimeSkipping ? '4m' : '2s',
    },
    service: { random: () => 0.01, worker: (activities) => ({ activities: withTraps(activities) }) },
  });
  await app.putLot('main', { spots: 100 });
  await app.putLot('prepaid-only', { allowPayAtGate: false });
  // With no webhook to help it, the saga has to find everything out by itself.
  await app.sandbox.setWebhookTargets([]);
});

afterAll(async () => {
  await app.stop();
  await temporal.teardown();
});

beforeEach(async () => {
  traps.clear();
  await app.sandbox.clearFaults();
  // Refills the retry budget.
  await pass(10_000);
  await app.untilDelivered();
  await closeBreaker(app);
});

function withTraps(activities: Activities) {
  const steps = Object.entries(activities) as [keyof Activities, Step][];
  const trapped = steps.map(([name, step]): [string, Step] => [
    name,
    (...args) => {
      const trap = traps.get(name);
      traps.delete(name);
      return trap ? trap(() => step(...args), args[0]!) : step(...args);
    },
  ]);
  return Object.fromEntries(trapped);
}

async function pass(durationMs: number) {
  if (temporal.supportsTimeSkipping) await app.skip(durationMs);
  else app.advanceClock(durationMs);
}

/** The driver cancels in another process just before the step, and the signal is slow to come. */
const cancelFirst: Trap = async (run, id) => {
  const elsewhere = { ...app.service.store, commits: new EventEmitter<never>() };
  await transact(elsewhere, 'driver', (change) => requestCancellation(change, id));
  return run();
};
const crashBefore: Trap = () => Promise.reject(new Error('The database is down'));
const loseReply: Trap = (run) => run().then(() => Promise.reject(new Error('The reply was lost')));

const stepsOf = (id: string) => app.stepsOf(sagaOf({ id }));
const booksOf = (id: string) => app.sandbox.books({ reservationId: id });

/** Waits for the run to end, without skipping time, and gathers what everyone has on record. */
async function outcomeOf(id: string) {
  const run = temporal.client.workflow.getHandle(workflowIdOf(sagaOf({ id })));
  await expect.poll(() => run.describe().then(({ status }) => status.name)).toBe('COMPLETED');
  await expect.poll(() => app.reservation(id)).toMatchObject({ refundingMinor: 0 });
  const unsent = app.service.store.db
    .selectFrom('outbox')
    .select('id')
    .where('channel', '=', 'sms')
    .where('status', '=', 'PENDING');
  await expect.poll(() => unsent.execute()).toEqual([]);
  const { status, reason, driver } = await app.reservation(id);
  const { charges, refunds, confirms } = await booksOf(id);
  return {
    status,
    reason,
    steps: [...new Set(stepsOf(id))],
    holdsSpot: await holdsSpot(app, id),
    charged: charges.map(({ amount }) => amount),
    refunded: refunds.map(({ amount }) => amount),
    confirmKeys: confirms.map(({ idempotencyKey }) => idempotencyKey!.replace(id, '')),
    texts: await textsTo(app, driver.phone),
  };
}

const PAID = {
  status: 'COMPLETED',
  steps: ['holdSpot', 'requestPayment', 'confirmReservation'],
  holdsSpot: true,
  charged: [1500],
  refunded: [],
  texts: [CONFIRMED],
};
const RECONCILED = ['holdSpot', 'requestPayment', 'reconcilePayment', 'confirmReservation'];
const DEGRADED = {
  ...PAID,
  status: 'PAY_AT_GATE',
  reason: 'gateway_unavailable',
  charged: [],
  texts: [expect.stringContaining('please pay EUR 15.00 at the gate')],
};
const UNDONE = { status: 'CANCELLED', holdsSpot: false, charged: [], refunded: [] };
const REFUNDED = {
  ...UNDONE,
  steps: [...PAID.steps, ...COMPENSATION],
  charged: [1500],
  refunded: [1500],
  texts: [expect.stringContaining('is cancelled. We are refunding EUR 15.00.')],
};

test('holds a spot, charges once, confirms and sends one SMS', async () => {
  const id = await app.reserveAsync();

  expect(await outcomeOf(id)).toMatchObject(PAID);
  expect(await app.reservation(id)).toMatchObject({
    paidMinor: 1500,
    dueMinor: 0,
    execution: {
      status: 'COMPLETED',
      steps: ['hold', 'charge', 'confirm', 'notify'].map((name) => ({ name, status: 'COMPLETED' })),
    },
  });
});

describe('a step that is refused', () => {
  test('hold: compensates without ever calling the gateway', async () => {
    const { gatewayRequests } = await app.sandbox.counts();
    traps.set('holdSpot', cancelFirst);

    const id = await app.reserveAsync();

    expect(await outcomeOf(id)).toMatchObject({ ...UNDONE, steps: ['holdSpot', ...COMPENSATION] });
    expect(await app.sandbox.counts()).toMatchObject({ gatewayRequests });
  });

  test('charge: a decline is not retried, its intent is voided and the spot is released', async () => {
    const id = await app.reserveAsync({ payment: { method: 'card', token: 'pm_card_chargeDeclined' } });

    expect(await outcomeOf(id)).toMatchObject({
      ...UNDONE,
      reason: 'card_declined',
      steps: ['holdSpot', 'requestPayment', ...COMPENSATION],
      confirmKeys: ['.1:confirm'],
    });
    await untilNoted(app, id, 'payment.voided');
    expect((await app.reservation(id)).execution).toMatchObject({ status: 'FAILED' });
  });

  test('confirm: refunds the charge, and then releases the spot', async () => {
    traps.set('confirmReservation', cancelFirst);

    const id = await app.reserveAsync();

    expect(await outcomeOf(id)).toMatchObject(REFUNDED);
    expect(await app.reservation(id)).toMatchObject({ paidMinor: 1500, refundedMinor: 1500, dueMinor: 0 });
  });

  test('confirm, with the gateway down: releases the spot at once, and refunds when it is back', async () => {
    traps.set('confirmReservation', async (run, id) => {
      await app.sandbox.setFaults({ rates: { DOWN: 1 } });
      return cancelFirst(run, id);
    });

    const id = await app.reserveAsync();
    await app.untilReservation(id, { refundingMinor: 1500, execution: { status: 'FAILED' } });
    expect(await holdsSpot(app, id)).toBe(false);
    expect((await booksOf(id)).refunds).toEqual([]);
    await expect.poll(() => gatewayHealth(app)).toMatchObject({ breaker: 'OPEN' });
    await app.sandbox.clearFaults();
    await pass(5 * MINUTE_MS);

    expect(await outcomeOf(id)).toMatchObject(REFUNDED);
  });
});

describe.each([
  ['fails before it does anything', crashBefore],
  ['loses its reply', loseReply],
])('a step that %s', (_how, trap) => {
  test.each(['holdSpot', 'requestPayment', 'confirmReservation'] as const)(
    '%s: is repeated, and nothing is compensated',
    async (step) => {
      traps.set(step, trap);

      const id = await app.reserveAsync();

      expect(await outcomeOf(id)).toMatchObject(PAID);
      expect(stepsOf(id).filter((name) => name === step).length).toBeGreaterThan(1);
    },
  );

  test('each compensation: is repeated before the next begins, and refunds once', async () => {
    traps.set('confirmReservation', cancelFirst);
    for (const step of COMPENSATION) traps.set(step as keyof Activities, trap);

    const id = await app.reserveAsync();

    expect(await outcomeOf(id)).toMatchObject(REFUNDED);
    expect(stepsOf(id).slice(3, 9)).toEqual(COMPENSATION.flatMap((step) => [step, step]));
    const undone = ['reservation.cancelled', 'reservation.charge_undone', 'reservation.spot_released'];
    expect((await timelineOf(app, id)).filter((type) => undone.includes(type))).toEqual(undone);
  });
});

describe('a provider that fails', () => {
  test('FAIL_BEFORE_CHARGE: retries with the same key, and charges once', async () => {
    await app.sandbox.failNext('FAIL_BEFORE_CHARGE', 'FAIL_BEFORE_CHARGE');

    const id = await app.reserveAsync();

    expect(await outcomeOf(id)).toMatchObject({ ...PAID, confirmKeys: Array(3).fill('.1:confirm') });
    expect(await gatewayHealth(app)).toMatchObject({ consecutiveFailures: 0 });
  });

  test('FAIL_BEFORE_CHARGE four times: reconciliation confirms the same intent', async () => {
    await app.sandbox.setFaults({ next: Array(4).fill('FAIL_BEFORE_CHARGE') });

    const id = await app.reserveAsync();

    const confirmKeys = Array(5).fill('.1:confirm');
    expect(await outcomeOf(id)).toMatchObject({ ...PAID, steps: RECONCILED, confirmKeys });
    expect(stepsOf(id).filter((name) => name === 'requestPayment')).toHaveLength(4);
  });

  test.each([
    ['main', { ...DEGRADED, steps: RECONCILED }],
    ['prepaid-only', { ...UNDONE, steps: [...RECONCILED.slice(0, 3), ...COMPENSATION] }],
  ])('FAIL_BEFORE_CHARGE for good, in lot "%s": voids before it gives up', async (lotId, expected) => {
    await app.sandbox.setFaults({ rates: { FAIL_BEFORE_CHARGE: 1 } });

    const id = await app.reserveAsync({ lotId });
    await expect.poll(() => gatewayHealth(app)).toMatchObject({ breaker: 'OPEN' });
    await pass(13 * MINUTE_MS);
    expect(await app.reservation(id)).toMatchObject({ status: 'PAYMENT_PENDING' });
    await pass(7 * MINUTE_MS);

    expect(await outcomeOf(id)).toMatchObject({ ...expected, reason: 'gateway_unavailable' });
    const ending = (await timelineOf(app, id)).filter((type) => /voided|pay_at_gate|cancelled/.test(type));
    expect(ending).toEqual(['payment.voided', expect.stringMatching(/^reservation/)]);
  });

  test('CHARGE_THEN_TIMEOUT: looks the charge up instead of sending it again', async () => {
    await app.sandbox.failNext('CHARGE_THEN_TIMEOUT');

    const id = await app.reserveAsync();

    expect(await outcomeOf(id)).toMatchObject({ ...PAID, confirmKeys: ['.1:confirm'] });
  });

  test('CHARGE_THEN_TIMEOUT, then DOWN past the deadline: stays unknown until the gateway answers', async () => {
    await app.sandbox.failNext('CHARGE_THEN_TIMEOUT');
    traps.set('requestPayment', (run) => run().finally(() => app.sandbox.setFaults({ rates: { DOWN: 1 } })));

    const id = await app.reserveAsync();
    await expect.poll(() => gatewayHealth(app)).toMatchObject({ breaker: 'OPEN' });
    await pass(20 * MINUTE_MS);
    await expect.poll(async () => (await gatewayHealth(app)).consecutiveFailures).toBeGreaterThan(5);
    expect(await app.reservation(id)).toMatchObject({ status: 'PAYMENT_PENDING' });
    await app.sandbox.forgetKeys();
    await app.sandbox.clearFaults();
    await pass(5 * MINUTE_MS);

    expect(await outcomeOf(id)).toMatchObject({ ...PAID, steps: RECONCILED, confirmKeys: ['.1:confirm'] });
  });

  test('SLOW: waits for the charge that lands after the caller gave up', async () => {
    await app.sandbox.setFaults({ next: ['SLOW'], slowMs: TIMEOUT_MS + 1000 });

    const { steps, confirmKeys, ...outcome } = await outcomeOf(await app.reserveAsync());

    // How many tries meet the key in flight depends on timing.
    expect({ ...outcome, steps: steps.filter((name) => name !== 'reconcilePayment') }).toMatchObject(PAID);
    expect(new Set(confirmKeys)).toEqual(new Set(['.1:confirm']));
  });

  test('STORED_500: voids the stuck intent before it makes another', async () => {
    await app.sandbox.failNext('STORED_500');

    const id = await app.reserveAsync();

    const confirmKeys = ['.1:confirm', '.1:confirm', '.2:confirm'];
    expect(await outcomeOf(id)).toMatchObject({ ...PAID, confirmKeys });
    const attempts = (await timelineOf(app, id)).filter((type) => /started|voided/.test(type));
    expect(attempts).toEqual(['payment.started', 'payment.voided', 'payment.started']);
  });

  test('STORED_500 that took the money: makes no second intent', async () => {
    await app.sandbox.setFaults({ next: ['STORED_500'], stored500MovesMoney: true });

    const id = await app.reserveAsync();

    expect(await outcomeOf(id)).toMatchObject({ ...PAID, confirmKeys: ['.1:confirm'] });
  });

  test.each([
    ['main', DEGRADED],
    ['prepaid-only', { ...UNDONE, steps: ['holdSpot', 'requestPayment', ...COMPENSATION] }],
  ])('DOWN, in lot "%s": gives up after four attempts', async (lotId, expected) => {
    const { gatewayRequests } = await app.sandbox.counts();
    await app.sandbox.setFaults({ rates: { DOWN: 1 } });

    const id = await app.reserveAsync({ lotId });

    expect(await outcomeOf(id)).toMatchObject({ ...expected, reason: 'gateway_unavailable' });
    expect(await app.sandbox.counts()).toMatchObject({ gatewayRequests: gatewayRequests + 4 });
  });

  test.each([
    ['REFUND_THEN_TIMEOUT', REFUNDED],
    ['NOTIFICATION_FAILURE', PAID],
    ['SEND_THEN_TIMEOUT', PAID],
  ] as const)('%s: the refund or the SMS still goes out once', async (mode, expected) => {
    const { faultHits } = await app.sandbox.counts();
    await app.sandbox.failNext(mode);
    if (expected === REFUNDED) traps.set('confirmReservation', cancelFirst);

    const id = await app.reserveAsync();

    expect(await outcomeOf(id)).toMatchObject(expected);
    expect((await app.sandbox.counts()).faultHits[mode]).toBe(faultHits[mode] + 1);
  });
});
