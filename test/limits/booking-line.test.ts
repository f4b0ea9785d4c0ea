import { sql } from 'kysely';
import { expect, onTestFinished, test } from 'vitest';
import { BookingLine, LONGEST_WAIT_MS } from '../../src/domain/reservations/booking-line.js';
import { newGate, startAppWithoutRuns } from '../reservations/harness.js';
import { query } from '../support/engines.js';

const OVERLOADED = { code: 'overloaded', details: { retryAfterSeconds: 10 } };

/** Its pool is so small that it takes one booking at a time. */
function newLine() {
  const time = { nowMs: 0 };
  const line = new BookingLine(2, () => time.nowMs);
  const join = () => {
    const gate = newGate();
    return { ...gate, booked: line.inTurn(() => gate.pass().then(() => 'booked')) };
  };
  return { time, join };
}

test('a slow line turns newcomers away at once, serves those in it, and opens again', async () => {
  const { time, join } = newLine();
  const [first, second, third] = [join(), join(), join()];
  await first.reached;
  time.nowMs += LONGEST_WAIT_MS / 2 + 1;
  first.open();
  await second.reached;

  await expect(join().booked).rejects.toMatchObject(OVERLOADED);
  second.open();
  await third.reached;
  const later = join();
  for (const { open } of [third, later]) open();

  expect(await Promise.all([second.booked, third.booked, later.booked])).toEqual(Array(3).fill('booked'));
});

test('a booking that has waited too long is refused without being tried', async () => {
  const { time, join } = newLine();
  const [first, second] = [join(), join()];
  await first.reached;

  time.nowMs += LONGEST_WAIT_MS + 1;
  first.open();

  await expect(second.booked).rejects.toMatchObject(OVERLOADED);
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
