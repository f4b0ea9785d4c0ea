import { expect, test } from 'vitest';
import type { Chore } from '../../src/app/chores.js';
import { DAY_MS } from '../../src/domain/clock.js';
import type { ErasureReport } from '../../src/domain/privacy/erasure-request.js';
import { query } from '../support/engines.js';
import { app, serveOnDevServer } from '../waits/service.js';
import { untilQuiet } from '../waits/support.js';

let chores: Chore[];

serveOnDevServer({ settings: { ERASE_AFTER: '30d' }, service: { chores: (all) => ((chores = all), []) } });

const erase = async (request: object) => (await app.api.post<ErasureReport>('/v1/erasures', request)).body;
const NONE = { reservations: [], tickets: [] };

/** Every table that holds the text anywhere, so that a new table or column cannot escape this test. */
async function tablesHolding(text: string) {
  const found = await query(
    app.config.DATABASE_URL,
    `select tablename from pg_tables where schemaname = 'public'
      and query_to_xml('select * from ' || tablename, true, false, '')::text like '%${text}%'`,
  );
  return found.map(({ tablename }) => tablename);
}

async function openTicket(fields: object) {
  const support = await app.newUser('support');
  return (await support.api.post<{ id: string }>('/v1/tickets', { subject: 'Help', ...fields })).body.id;
}

async function approve(ticketId: string, comment?: string) {
  await app.api.post(`/v1/tickets/${ticketId}/decisions`, { decision: 'approved', comment });
  await app.untilTicket(ticketId, { execution: { status: 'COMPLETED' } });
}

test('erases a person everywhere once they are owed nothing, and keeps the books and the request id', async () => {
  await app.newUser('manager');
  const driver = { phone: '+447700900987', email: 'forget-me@example.com' };
  const request = app.bookingRequest({ driver, plate: 'FORGETME1' });
  const send = () =>
    app.api.post<{ id: string }>('/v1/reservations', request, {
      'Idempotency-Key': 'once',
      Prefer: 'respond-async',
    });
  const { id } = (await send()).body;
  const bystander = await app.reserveAsync();
  for (const booked of [id, bystander]) await app.untilReservation(booked, { status: 'COMPLETED' });
  await untilQuiet(app);
  expect(await erase(driver), 'the stay is still ahead').toEqual({
    erased: NONE,
    unsettled: { reservations: [id], tickets: [] },
  });

  app.advanceClock(11 * DAY_MS);
  const words = { subject: 'subject-words', description: 'description-words' };
  const ticketId = await openTicket({ reservationId: id, refundMinor: 500, ...words });
  expect((await erase(driver)).unsettled, 'a ticket is open').toEqual({
    reservations: [id],
    tickets: [ticketId],
  });
  await approve(ticketId, 'comment-words');
  await app.untilReservation(id, { refundedMinor: 500 });
  await app.postPayment(id);
  await untilQuiet(app);
  expect((await erase({ plate: 'FORGETME1' })).erased.reservations, 'money is to be repaid').toEqual([]);
  const item = (await app.attention()).find(({ reservationId }) => reservationId === id)!;
  await app.api.post(`/v1/attention/${item.id}/actions`, { action: 'settle', reason: 'reason-words' });
  await untilQuiet(app);

  const sql = (text: string) => query(app.config.DATABASE_URL, text);
  const [row] = await sql(`select request_hash, link_token from reservations where id = '${id}'`);
  const personal = [
    '7700900987',
    'forget-me',
    'FORGETME1',
    'comment-words',
    'reason-words',
    ...Object.values(row),
  ];
  for (const text of personal) expect(await tablesHolding(String(text)), String(text)).not.toEqual([]);
  const books = () =>
    Promise.all([sql('select * from ledger order by seq'), sql('select id from outbox order by seq')]);
  const booksBefore = await books();

  expect(await erase({ plate: 'forget-me 1' })).toMatchObject({
    erased: { reservations: [id] },
    unsettled: NONE,
  });

  for (const text of [...personal, ...Object.values(words)])
    expect(await tablesHolding(String(text)), String(text)).toEqual([]);
  expect(await books()).toEqual(booksBefore);
  expect(await app.reservation(id)).toMatchObject({ status: 'COMPLETED', plate: null });
  expect(await app.ticket(ticketId)).toMatchObject({ status: 'APPROVED', subject: '(erased)' });
  expect(
    (await app.api.get<{ data: object[] }>(`/v1/reservations/${id}/timeline`)).body.data.at(-1),
  ).toMatchObject({
    type: 'personal_data.erased',
    actor: 'admin (configured)',
  });
  expect((await app.reservation(bystander)).plate).not.toBeNull();
  expect(await erase({ reservationId: id })).toEqual({ erased: NONE, unsettled: NONE });
  expect(await send()).toMatchObject({ status: 422, body: { code: 'idempotency_key_reused' } });
  expect((await app.sandbox.books({ reservationId: id })).charges).toHaveLength(1);
});

test('only an admin may erase, and must say whom', async () => {
  const finance = await app.newUser('finance');

  expect(await finance.api.post('/v1/erasures', { plate: 'A1' })).toMatchObject({ status: 403 });
  expect(await app.api.post('/v1/erasures', {})).toMatchObject({ status: 422 });
});

test('erases by itself what has been over for longer than ERASE_AFTER', async () => {
  const [old, recent] = [await app.reserveAsync(), await app.reserveAsync({ startsInMs: 20 * DAY_MS })];
  const declined = await app.reserveAsync({ payment: { method: 'card', token: 'pm_card_chargeDeclined' } });
  const [finished, open] = [
    await openTicket({ customer: { email: 'finished@example.com' } }),
    await openTicket({ customer: { email: 'open@example.com' } }),
  ];
  await approve(finished);
  for (const id of [old, recent]) await app.untilReservation(id, { status: 'COMPLETED' });
  const runErasure = () => chores.find(({ name }) => name === 'erasure')!.run();
  await runErasure();
  const unfinished = `select from payment_attempts where status = 'OPEN'
    union all select from reservations where id = '${declined}' and released_at is null`;
  await expect.poll(() => query(app.config.DATABASE_URL, unfinished)).toEqual([]);
  await untilQuiet(app);

  app.advanceClock(41 * DAY_MS);
  await runErasure();

  expect((await app.reservation(old)).plate).toBeNull();
  expect((await app.reservation(declined)).plate).toBeNull();
  expect((await app.reservation(recent)).plate).not.toBeNull();
  expect(await tablesHolding('finished@example.com')).toEqual([]);
  expect((await app.ticket(open)).subject).toBe('Help');
});
