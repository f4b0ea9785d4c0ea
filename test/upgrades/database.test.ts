import { readFile } from 'node:fs/promises';
import { expect, onTestFinished, test } from 'vitest';
import { migrateDatabase } from '../../src/app/database.js';
import { SECOND_MS } from '../../src/domain/clock.js';
import { startTestApp } from '../support/app.js';
import { createTestDatabase, query, startDevServer } from '../support/engines.js';
import { DUMP_PATH, RECORDED_ADMIN_KEY } from './fixtures.js';

const INSTANT = /\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d+)?\+00/g;

async function newDatabase(dump?: string) {
  const { url, drop } = await createTestDatabase();
  onTestFinished(drop);
  if (dump) await query(url, dump);
  return url;
}

async function migratedSchemaOf(DATABASE_URL: string) {
  await migrateDatabase(DATABASE_URL);
  return query(
    DATABASE_URL,
    `select concat_ws(' ', table_name, column_name, udt_name, is_nullable, collation_name) as part
      from information_schema.columns where table_schema = 'public'
    union all select indexdef from pg_indexes where schemaname = 'public'
    union all select conname from pg_constraint where connamespace = 'public'::regnamespace and contype <> 'n'
    order by 1`,
  );
}

test("the last release's database migrates to the schema that a new one gets", async () => {
  const upgraded = await migratedSchemaOf(await newDatabase(await readFile(DUMP_PATH, 'utf8')));

  expect(upgraded).toEqual(await migratedSchemaOf(await newDatabase()));
});

test("the last release's books are intact, and its open hold and ticket end on their original deadlines", async () => {
  const temporal = await startDevServer();
  onTestFinished(() => temporal.stop());
  const openWaits = `select key as id, deadline from waits where status = 'OPEN' order by workflow`;
  const dump = await readFile(DUMP_PATH, 'utf8');
  const [first] = await query(await newDatabase(dump), openWaits);
  // As if it had been recorded so long ago that the deadlines are about to pass.
  const shiftMs = Date.now() + 8 * SECOND_MS - first.deadline.getTime();
  const DATABASE_URL = await newDatabase(
    dump.replaceAll(INSTANT, (at) => new Date(Date.parse(at) + shiftMs).toISOString()),
  );
  const [hold, ticket] = await query(DATABASE_URL, openWaits);
  const readLedger = () => query(DATABASE_URL, 'select id, amount_minor from ledger order by seq');
  const ledger = await readLedger();

  const app = await startTestApp({
    temporal,
    settings: { DATABASE_URL, HOLDFAST_ADMIN_KEY: RECORDED_ADMIN_KEY },
  });
  onTestFinished(() => app.stop());
  await app.sweep();

  await app.untilReservation(hold.id, { status: 'CANCELLED', reason: 'payment_expired' });
  await app.untilTicket(ticket.id, { status: 'ESCALATED' });
  for (const { id, deadline } of [hold, ticket]) {
    const [{ at }] = await query(
      DATABASE_URL,
      `select at from timeline where subject_id = '${id}' and type = 'wait.timed_out'`,
    );
    expect(at.getTime()).toBeGreaterThanOrEqual(deadline.getTime() - SECOND_MS);
  }
  await app.api.post(`/v1/tickets/${ticket.id}/decisions`, { decision: 'approved' });
  await app.untilTicket(ticket.id, { status: 'APPROVED', execution: { status: 'COMPLETED' } });
  expect(await readLedger()).toEqual(ledger);
  expect((await app.api.get('/v1/reservations')).body).toMatchObject({
    data: [
      { id: hold.id },
      { status: 'CANCELLED', reason: 'card_declined' },
      { status: 'CANCELLED', paidMinor: 1500, refundedMinor: 1500 },
      { status: 'COMPLETED', paidMinor: 1500, refundedMinor: 500 },
    ],
  });
  await app.untilReservation(await app.reserveAsync(), { status: 'COMPLETED' });
});
