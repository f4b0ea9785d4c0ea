import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { expect, onTestFinished, test, vi } from 'vitest';
import { dropHold } from '../../src/domain/lots/holds.js';
import { claimDue } from '../../src/domain/messages/outbox.js';
import { BookingLine } from '../../src/domain/reservations/booking-line.js';
import { newGate, startAppWithoutRuns } from '../reservations/harness.js';
import { query } from '../support/engines.js';

const LONGEST_WAIT_MS = 10_000;
const OVERLOADED = { code: 'overloaded', details: { retryAfterSeconds: 10 } };

/** Its pool is so small that it takes one booking at a time. */
function newLine() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const line = new BookingLine(2, LONGEST_WAIT_MS);
  const join = () => {
    const gate = newGate();
    const book = vi.fn(() => gate.pass().then(() => 'booked'));
    const request = { callerId: 'app', idempotencyKey: randomUUID(), requestHash: '' };
    return {
      ...gate,
      book,
      request,
      answer: line.inTurn(request, book).catch((refusal: unknown) => refusal),
    };
  };
  return { line, join };
}

test('a slow line turns newcomers away at once, serves those in it, and opens again', async () => {
  const { line, join } = newLine();
  const [first, second] = [join(), join()];
  await vi.advanceTimersByTimeAsync(LONGEST_WAIT_MS / 2 + 1);

  expect(line.isCrowded).toBe(true);
  expect(await join().answer).toMatchObject(OVERLOADED);
  first.open();
  await second.reached;
  const later = join();
  for (const { open } of [second, later]) open();

  expect(await Promise.all([first.answer, second.answer, later.answer])).toEqual(Array(3).fill('booked'));
  expect(line.isCrowded).toBe(false);
});

test('behind a booking that hangs, the next is refused in time and never tried', async () => {
  const { line, join } = newLine();
  const [hung, next] = [join(), join()];

  await vi.advanceTimersByTimeAsync(LONGEST_WAIT_MS);
  expect(await next.answer).toMatchObject(OVERLOADED);
  const later = join();
  for (const { open } of [hung, later]) open();

  expect([await hung.answer, await later.answer]).toEqual(['booked', 'booked']);
  expect(next.book).not.toHaveBeenCalled();
  expect([hung, next, later].filter(({ request }) => line.has(request))).toEqual([]);
});

test('bookings that are stuck leave connections for reads', async () => {
  const app = await startAppWithoutRuns({ DATABASE_POOL_SIZE: '4' });
  onTestFinished(() => app.stop());
  const id = await app.reserveAsync();
  const stuck = async () =>
    query(
      app.config.DATABASE_URL,
      "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'",
    );

  const { bookings } = await app.service.store.db.transaction().execute(async (tx) => {
    await sql`lock table holds in exclusive mode`.execute(tx);
    const bookings = Promise.all(Array.from({ length: 8 }, () => app.reserveAsync()));
    await expect.poll(stuck).toHaveLength(2);

    expect(await app.reservation(id)).toMatchObject({ status: 'HELD' });
    expect(await stuck()).toHaveLength(2);
    return { bookings };
  });

  expect(new Set(await bookings).size).toBe(8);
});

test('a repeat is not told "sold out" while its twin, still in the line, may get a spot', async () => {
  const app = await startAppWithoutRuns({ DATABASE_POOL_SIZE: '2' });
  onTestFinished(() => app.stop());
  await app.putLot('main', { spots: 1 });
  const { store } = app.service;
  const elsewhere = await app.startAnother({ role: 'api' });
  await elsewhere.service.relay.stop();
  const inTurn = vi.spyOn(store.bookingLine, 'inTurn');
  const ahead = newGate();
  void store.bookingLine.inTurn({ callerId: 'app', idempotencyKey: 'ahead', requestHash: '' }, ahead.pass);
  const request = app.bookingRequest();
  const headers = { 'Idempotency-Key': 'twins', Prefer: 'respond-async' };
  const send = () => app.api.post<{ id: string }>('/v1/reservations', request, headers);

  const first = send();
  await expect.poll(() => inTurn.mock.calls).toHaveLength(2);
  const rival = await elsewhere.reserveAsync();
  const repeat = send();
  await expect.poll(() => inTurn.mock.calls).toHaveLength(3);
  await dropHold(store.db, rival);
  ahead.open();

  const { id } = (await first).body;
  expect([await first, await repeat]).toMatchObject(Array(2).fill({ status: 202, body: { id } }));
});

test('a booking cancelled behind a backlog is started first, so that its spot is released', async () => {
  const app = await startAppWithoutRuns();
  onTestFinished(() => app.stop());
  await Promise.all(Array.from({ length: 5 }, () => app.reserveAsync()));
  const last = await app.reserveAsync();

  await app.api.post(`/v1/reservations/${last}/cancel`, {}, { Prefer: 'respond-async' });

  const now = app.clock();
  const claimed = await claimDue(app.service.store.db, {
    room: new Map([['start', 1]]),
    now,
    leaseUntil: now,
  });
  expect(claimed).toMatchObject([{ subjectId: last }]);
});
