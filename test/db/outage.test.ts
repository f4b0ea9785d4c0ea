import { sql } from 'kysely';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openPool, SILENCE_LIMIT_MS } from '../../src/app/database.js';
import { isDatabaseOutage } from '../../src/domain/db/outage.js';
import { migratedDatabase } from '../support/database.js';
import { createScratchFolder, query } from '../support/engines.js';

test('a statement that gets no answer ends as an outage, and the next has a new connection', async () => {
  const { db, url } = await migratedDatabase();
  const sleepers =
    "select from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'";
  await sql`select 1`.execute(db);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());

  const silent = sql`select pg_sleep(3600)`.execute(db).catch((error: unknown) => error);
  await expect.poll(() => query(url, sleepers)).toHaveLength(1);
  vi.advanceTimersByTime(SILENCE_LIMIT_MS);

  expect(isDatabaseOutage(await silent)).toBe(true);
  expect((await sql`select 1 as one`.execute(db)).rows).toEqual([{ one: 1 }]);
});

test('a Unix socket that is gone, as during a restart, is an outage', async () => {
  const host = encodeURIComponent(await createScratchFolder());
  const db = openPool({ DATABASE_URL: `postgres://holdfast@${host}/holdfast`, DATABASE_POOL_SIZE: 2 });
  onTestFinished(() => db.destroy());

  const failure = await sql`select 1`.execute(db).catch((error: unknown) => error);

  expect([failure, isDatabaseOutage(failure)]).toMatchObject([{ code: 'ENOENT' }, true]);
});
