import { sql } from 'kysely';
import { expect, onTestFinished, test, vi } from 'vitest';
import { BookingLine, LONGEST_WAIT_MS } from '../../src/domain/reservations/booking-line.js';
import { newGate, startAppWithoutRuns } from '../reservations/harness.js';
import { query } from '../support/engines.js';

const OVERLOADED = { code: 'overloaded', details: { retryAfterSeconds: 10 } };

/** Its pool is so small that it takes one booking at a time. */
function newLine() {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const line = new BookingLine(2);
  const join = () => {
    const gate = newGate();
    const book = vi.fn(() => gate.pass().then(() => 'booked'));
    return { ...gate, book, answer: line.inTurn(book).catch((refusal: unknown) => refusal) };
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
  const { join } = newLine();
  const [hung, next] = [join(), join()];

  await vi.advanceTimersByTimeAsync(LONGEST_WAIT_MS);
  expect(await next.answer).toMatchObject(OVERLOADED);
  const later = join();
  for (const { open } of [hung, later]) open();

  expect([await hung.answer, await later.answer]).toEqual(['booked', 'booked']);
  expect(next.book).not.toHaveBeenCalled();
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
