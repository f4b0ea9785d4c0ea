import { randomUUID } from 'node:crypto';
import { Client, Connection } from '@temporalio/client';
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { freePort } from '../../src/app/local/ports.js';
import { startTemporal } from '../../src/app/local/temporal.js';
import { listOwedRuns } from '../../src/domain/attention/owed-runs.js';
import type { ReservationView } from '../../src/domain/reservations/view.js';
import { sagaOf, workflowIdOf } from '../../src/domain/runs.js';
import { startTestApp, type TestApp } from '../support/app.js';
import { createScratchFolder } from '../support/engines.js';
import { holdsSpot, newGate, textsTo, timelineOf, untilNoted } from './harness.js';

// Signals race with activities here, which only the dev server gets right.
let place: { dataDir: string; port: number };
let temporal: Awaited<ReturnType<typeof startTemporal>>;
let client: Client;
let app: TestApp;
let other: Awaited<ReturnType<TestApp['startAnother']>>;

beforeAll(async () => {
  place = { dataDir: await createScratchFolder(), port: await freePort() };
  temporal = await startTemporal(place);
  client = new Client({ connection: Connection.lazy({ address: temporal.address }) });
  app = await startTestApp({ temporal, settings: { GATEWAY_TIMEOUT: '30s' } });
  other = await app.startAnother({ role: 'api' });
});

afterAll(async () => {
  await app.stop();
  await client.connection.close();
  await temporal.stop();
});

beforeEach(async () => {
  vi.restoreAllMocks();
  await app.sandbox.clearFaults();
});

const runOf = (id: string) => client.workflow.getHandle(workflowIdOf(sagaOf({ id })));
const booksOf = (id: string) => app.sandbox.books({ reservationId: id });
const cancel = (id: string) => app.api.post(`/v1/reservations/${id}/cancel`, {}, { Prefer: 'respond-async' });

/** Sends the request to both instances by turns, all at once. */
function sendAtOnce(count: number, request: () => object, headers?: Record<string, string>) {
  return Promise.all(
    Array.from({ length: count }, (_, index) =>
      (index % 2 ? app : other).api.post<ReservationView>('/v1/reservations', request(), headers),
    ),
  );
}

/** Stalls the next call of a gateway method, before it is sent or before its answer is heard. */
function stall(method: 'createIntent' | 'confirmIntent', when: 'request' | 'answer') {
  const { gateway } = app.service;
  const call = gateway[method].bind(gateway);
  const gate = newGate();
  vi.spyOn(gateway, method).mockImplementationOnce(async (order) => {
    if (when === 'request') await gate.pass();
    const answer = await call(order as never);
    await gate.pass();
    return answer;
  });
  return gate;
}

describe('requests at the same moment', () => {
  test.each([1, 20])('five copies of one booking, with %i free, make one reservation', async (spots) => {
    const lotId = `copies-${spots}`;
    await app.putLot(lotId, { spots });
    const request = app.bookingRequest({ lotId });

    const replies = await sendAtOnce(5, () => request, { 'Idempotency-Key': randomUUID() });

    const { id } = replies[0]!.body;
    expect(replies.map(({ body }) => body.id)).toEqual(Array(5).fill(id));
    await app.untilReservation(id, { status: 'COMPLETED' });
    await app.untilDelivered();
    expect((await booksOf(id)).charges).toHaveLength(1);
    expect(await textsTo(app, request.driver.phone)).toHaveLength(1);
    const stay = new URLSearchParams({ startsAt: request.startsAt, endsAt: request.endsAt });
    expect((await app.api.get(`/v1/lots/${lotId}/availability?${stay}`)).body).toMatchObject({
      free: spots - 1,
    });
  });

  test('of 50 for the last spot, across two instances, one wins and 49 are refused uncharged', async () => {
    await app.putLot('last-spot', { spots: 1 });
    const before = await app.sandbox.counts();

    const replies = await sendAtOnce(50, () => app.bookingRequest({ lotId: 'last-spot' }));

    const [winner, ...losers] = replies.toSorted((a, b) => a.status - b.status);
    expect(losers).toMatchObject(Array(49).fill({ status: 409, body: { code: 'sold_out' } }));
    await app.untilReservation(winner!.body.id, { status: 'COMPLETED' });
    expect(await app.sandbox.counts()).toMatchObject({
      confirms: before.confirms + 1,
      charges: before.charges + 1,
    });
  });
});

describe('a cancellation', () => {
  test.each([
    ['while the intent is being made', 'createIntent', 'answer', []],
    ['just before the charge lands', 'confirmIntent', 'request', [1500]],
    ['just after the charge lands', 'confirmIntent', 'answer', [1500]],
  ] as const)('%s ends CANCELLED with nothing kept', async (_when, method, when, moved) => {
    const gate = stall(method, when);
    const id = await app.reserveAsync();
    await gate.reached;

    expect(await cancel(id)).toMatchObject({ status: 200, body: { status: 'CANCELLED' } });
    gate.open();

    expect(await runOf(id).result()).toBe('CANCELLED');
    // The saga only orders the void or the refund; other runs carry them out.
    await expect
      .poll(() => listOwedRuns(app.service.store.db))
      .not.toContainEqual(expect.objectContaining({ reservationId: id }));
    await app.untilDelivered();
    const { driver, ...totals } = await app.reservation(id);
    expect(totals).toMatchObject({ refundingMinor: 0, dueMinor: 0, costMinor: 0 });
    const { charges, refunds } = await booksOf(id);
    // A run that another task has taken over voids the intent before the stalled charge can land.
    const wasVoided = (await timelineOf(app, id)).includes('payment.voided');
    expect(charges.map(({ amount }) => amount)).toEqual(wasVoided ? [] : moved);
    expect(refunds).toMatchObject(charges.map(({ amount }) => ({ amount, status: 'succeeded' })));
    expect(await holdsSpot(app, id)).toBe(false);
    expect((await textsTo(app, driver.phone)).join()).not.toContain('confirmed');
  });

  test('of the run in Temporal compensates like any other', async () => {
    const id = await app.reserveAsync({ payment: { method: 'checkout' } });
    await app.untilReservation(id, { execution: { status: 'SUSPENDED' } });

    await runOf(id).cancel();

    await app.untilReservation(id, { status: 'CANCELLED', execution: { status: 'FAILED' } });
    await untilNoted(app, id, 'payment.voided');
    expect(await holdsSpot(app, id)).toBe(false);
  });
});

test('neither the logs nor any workflow history holds personal data or a secret', async () => {
  const driver = { phone: '+447700900999', email: 'private.person@example.com' };
  const reserve = (token: string) =>
    app.reserveAsync({ driver, plate: 'SECRET99', payment: { method: 'card', token } });
  await app.sandbox.setFaults({
    next: ['FAIL_BEFORE_CHARGE', 'STORED_500', 'NOTIFICATION_FAILURE'],
    refusedRecipients: [driver.email, driver.phone],
  });
  const paid = await reserve('pm_card_visa');
  await app.untilReservation(paid, { status: 'COMPLETED' });
  await cancel(paid);
  await app.untilReservation(paid, { refundedMinor: 1500 });
  for (const token of ['pm_card_chargeDeclined', 'pm_card_unheardOf']) {
    await app.untilReservation(await reserve(token), { execution: { status: 'FAILED' } });
  }
  const challenged = await reserve('pm_card_threeDSecure2Required');
  const { paymentUrl } = await app.untilReservation(challenged, { execution: { status: 'SUSPENDED' } });
  await app.api.get(`/v1/reservations?q=${encodeURIComponent(driver.phone)}`);
  await app.reserve({ driver: { phone: `${driver.phone} ext. 1` } });
  await app.untilDelivered();

  const rows = await app.service.store.db.selectFrom('reservations').select('linkToken').execute();
  const secrets = Object.entries(app.environment).filter(([name]) => /KEY|SECRET|TOKEN/.test(name));
  const unspeakable = [
    ...['7700900999', 'private.person', 'SECRET99', 'pm_card_', paymentUrl!],
    ...rows.map(({ linkToken }) => linkToken!),
    ...secrets.map(([, value]) => value),
  ];
  // Both hold what they should, payloads included, so the search below can find things. Temporal's list lags.
  for (const text of [paid, challenged, 'AWAITING_PAYER', 'card_declined']) {
    await expect.poll(readHistories).toContain(text);
  }
  const [histories, logs] = [await readHistories(), app.logs.join('')];
  for (const text of [paid, 'Delivery failed']) expect(logs).toContain(text);
  expect(unspeakable.filter((text) => histories.includes(text))).toEqual([]);
  expect(unspeakable.filter((text) => logs.includes(text))).toEqual([]);
});

async function readHistories() {
  let histories = '';
  for await (const { workflowId, runId } of client.workflow.list()) {
    histories += readable((await client.workflow.getHandle(workflowId, runId).fetchHistory()).events);
  }
  return histories;
}

/** Every string in a history, with its payloads decoded. */
function readable(value: unknown): string {
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  return value && typeof value === 'object' ? Object.values(value).map(readable).join(' ') : String(value);
}

test('with Temporal down, a booking and a cancellation are accepted, and finish when it is back', async () => {
  await temporal.stop();

  const accepted = await app.reserve();
  const withdrawn = await app.reserveAsync();
  expect(accepted).toMatchObject({ status: 202, body: { status: 'HELD', execution: { status: 'RUNNING' } } });
  expect(await cancel(withdrawn)).toMatchObject({ status: 200 });
  temporal = await startTemporal(place);

  await app.untilReservation(accepted.body.id, { status: 'COMPLETED' });
  await app.untilReservation(withdrawn, { status: 'CANCELLED', execution: { status: 'FAILED' } });
  expect((await booksOf(accepted.body.id)).charges).toHaveLength(1);
  expect((await booksOf(withdrawn)).confirms).toEqual([]);
  expect(await holdsSpot(app, withdrawn)).toBe(false);
}, 300_000);
