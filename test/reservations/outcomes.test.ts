import { EventEmitter } from 'node:events';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { createActivities } from '../../activities/index.js';
import { DAY_MS, HOUR_MS } from '../../src/domain/clock.js';
import { Outcomes } from '../../src/domain/reservations/outcomes.js';
import { getReservation } from '../../src/domain/reservations/reservation.js';
import type { TestApp } from '../support/app.js';
import { startAppWithoutRuns, tryCharge } from './harness.js';

let app: TestApp;

beforeAll(async () => {
  app = await startAppWithoutRuns({ GATEWAY_TIMEOUT: '30s' });
});
afterAll(() => app.stop());

async function held(fields?: Record<string, unknown>) {
  return getReservation(app.service.store.db, await app.reserveAsync(fields));
}

async function payAndConfirm(id: string) {
  await tryCharge(app.service, id);
  return createActivities(app.service).confirmReservation(id);
}

test('every caller is answered by this process’s own commit, without a poll', async () => {
  const reservation = await held();
  const outcomes = new Outcomes(app.service.store, DAY_MS);
  const answers = Promise.all([outcomes.of(reservation, DAY_MS), outcomes.of(reservation, DAY_MS)]);

  await payAndConfirm(reservation.id);

  expect(await answers).toMatchObject([{ status: 'COMPLETED' }, { status: 'COMPLETED' }]);
});

test('a caller hears of an outcome that another process committed', async () => {
  const reservation = await held();
  const elsewhere = { ...app.service.store, commits: new EventEmitter<never>() };
  const answer = new Outcomes(elsewhere, 20).of(reservation, DAY_MS);

  await payAndConfirm(reservation.id);

  expect(await answer).toMatchObject({ status: 'COMPLETED' });
});

test('callers share one poll, and read their reservation only once it has news', async () => {
  const reservations = [await held(), await held(), await held()];
  const tablesRead: string[] = [];
  const db = app.service.store.db.withPlugin({
    transformQuery: ({ node }) => {
      tablesRead.push(JSON.stringify(node).includes('"timeline"') ? 'timeline' : 'reservations');
      return node;
    },
    transformResult: async ({ result }) => result,
  });
  const outcomes = new Outcomes({ ...app.service.store, db, commits: new EventEmitter<never>() }, 20);
  const answers = Promise.all(reservations.map((reservation) => outcomes.of(reservation, DAY_MS)));

  await expect.poll(() => tablesRead.length).toBeGreaterThan(3);
  expect(tablesRead).not.toContain('reservations');
  for (const { id } of reservations) await payAndConfirm(id);

  expect(await answers).toMatchObject(Array(3).fill({ status: 'COMPLETED' }));
  expect(tablesRead.filter((table) => table === 'reservations')).toHaveLength(3);
});

test('a caller is answered as soon as there is a page to send the payer to', async () => {
  const reservation = await held({ payment: { method: 'checkout' } });
  const answer = new Outcomes(app.service.store, DAY_MS).of(reservation, DAY_MS);

  await tryCharge(app.service, reservation.id);

  expect(await answer).toMatchObject({ status: 'PAYMENT_PENDING', paymentUrl: expect.any(String) });
});

test('a card that waited out a long outage of the engine is still tried, unless the stay is over', async () => {
  const [upcoming, missed] = [await held(), await held({ startsInMs: HOUR_MS })];
  app.advanceClock(DAY_MS);

  expect(await payAndConfirm(upcoming.id)).toBe('COMPLETED');
  await expect(tryCharge(app.service, missed.id)).rejects.toMatchObject({ nonRetryable: true });
  expect((await app.sandbox.books({ reservationId: missed.id })).confirms).toEqual([]);
});
