import { expect, test } from 'vitest';
import { isDatabaseOutage } from '../../src/domain/db/outage.js';
import { migratedDatabase } from '../support/database.js';
import { query } from '../support/engines.js';

test("a newer release's migration costs a running process one retry, not its statements", async () => {
  const { db, url } = await migratedDatabase();
  const read = () => db.selectFrom('breaker').selectAll().where('name', '=', 'gateway').execute();
  await read();

  await query(url, 'alter table breaker add column added_later integer default 7');

  expect(isDatabaseOutage(await read().catch((error) => error))).toBe(true);
  expect(await read()).toMatchObject([{ state: 'CLOSED', addedLater: 7 }]);
});
