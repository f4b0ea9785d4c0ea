import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { after, DAY_MS, HOUR_MS } from '../../src/domain/clock.js';
import type { Reservation } from '../../src/domain/db/schema.js';
import type { Stay } from '../../src/domain/lots/stay.js';
import { Refusal } from '../../src/domain/refusal.js';
import { book, BookingRequest, type BookingRules } from '../../src/domain/reservations/book.js';
import { releaseSpot, requestCancellation } from '../../src/domain/reservations/cancel.js';
import { SYSTEM, transact } from '../../src/domain/store.js';
import type { TestApp } from '../support/app.js';
import { query } from '../support/engines.js';
import { newGate, startAppWithoutRuns } from './harness.js';

const MIDNIGHT = new Date((Math.floor(Date.now() / DAY_MS) + 10) * DAY_MS);

let app: TestApp;

beforeAll(async () => {
  app = await startAppWithoutRuns();
});
afterAll(() => app.stop());

async function newLot(spots: number) {
  const lotId = randomUUID();
  await app.putLot(lotId, { spots });
  return lotId;
}

function stayOf(fromHour: number, hours: number): Stay {
  return {
    startsAt: after(MIDNIGHT, fromHour * HOUR_MS),
    endsAt: after(MIDNIGHT, (fromHour + hours) * HOUR_MS),
  };
}

/** Returns nothing if the lot is sold out. */
function tryToBook(lotId: string, { startsAt, endsAt }: Stay, rules?: BookingRules) {
  const fields = { lotId, startsAt: startsAt.toISOString(), endsAt: endsAt.toISOString() };
  const requester = { id: 'app', name: 'app', idempotencyKey: randomUUID() };
  const request = BookingRequest.parse(app.bookingRequest(fields));
  return book(app.service.store, requester, request, rules).catch((failure) => {
    if (failure instanceof Refusal && failure.code === 'sold_out') return undefined;
    throw failure;
  });
}

const overlap = (a: Stay, b: Stay) => a.startsAt < b.endsAt && b.startsAt < a.endsAt;

test('no spot is sold twice, and nobody is turned away while a spot is free for their whole stay', async () => {
  const stays = fc
    .tuple(fc.nat(8), fc.integer({ min: 1, max: 4 }))
    .map(([from, hours]) => stayOf(from, hours));
  const round = fc.record({ atOnce: fc.array(stays, { minLength: 1, maxLength: 6 }), cancelled: fc.nat() });
  const seen = { booked: 0, refused: 0 };

  const property = fc.asyncProperty(
    fc.integer({ min: 1, max: 3 }),
    fc.array(round, { minLength: 2, maxLength: 4 }),
    async (spots, rounds) => {
      const lotId = await newLot(spots);
      const held: Reservation[] = [];
      for (const { atOnce, cancelled } of rounds) {
        const results = await Promise.all(atOnce.map((stay) => tryToBook(lotId, stay)));
        held.push(...results.filter((result) => result !== undefined));

        for (const one of held) {
          expect(held.filter((other) => other.spot === one.spot && overlap(one, other))).toEqual([one]);
        }
        const refused = atOnce.filter((_stay, index) => !results[index]);
        for (const stay of refused) {
          expect(new Set(held.filter((one) => overlap(one, stay)).map(({ spot }) => spot)).size).toBe(spots);
        }
        seen.refused += refused.length;
        seen.booked += atOnce.length - refused.length;

        const { id } = held.splice(cancelled % held.length, 1)[0]!;
        await transact(app.service.store, SYSTEM, async (change) => {
          await requestCancellation(change, id);
          await releaseSpot(change, id);
        });
      }
    },
  );

  await fc.assert(property, { seed: 2, numRuns: 25, endOnFailure: true });
  expect(Math.min(seen.booked, seen.refused)).toBeGreaterThan(20);
});

test('one stay may start at the instant that another ends, and not before', async () => {
  const lotId = await newLot(1);
  await tryToBook(lotId, stayOf(9, 3));
  const next = stayOf(12, 1);

  expect(await tryToBook(lotId, { ...next, startsAt: after(next.startsAt, -1) })).toBeUndefined();
  expect(await tryToBook(lotId, next)).toMatchObject({ spot: 'A1' });
});

test('the last spot is not "sold out" while the booking that is taking it may still roll back', async () => {
  const lotId = await newLot(1);
  const gate = newGate();
  const admit = () => gate.pass().then(() => Promise.reject(new Error('Rolled back')));
  const doomed = tryToBook(lotId, stayOf(9, 3), { admit }).catch((failure: Error) => failure.message);
  await gate.reached;

  const second = tryToBook(lotId, stayOf(9, 3));
  const blocked = `select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'`;
  await expect.poll(() => query(app.config.DATABASE_URL, blocked)).toHaveLength(1);
  gate.open();

  expect(await doomed).toBe('Rolled back');
  expect(await second).toMatchObject({ spot: 'A1' });
});

test('a rush on a small lot fills every spot, and the rest hear "sold out"', async () => {
  const lotId = await newLot(12);

  const results = await Promise.all(Array.from({ length: 40 }, () => tryToBook(lotId, stayOf(9, 3))));

  const spots = results.flatMap((result) => result?.spot ?? []);
  expect(spots).toHaveLength(12);
  expect(new Set(spots).size).toBe(12);
});
