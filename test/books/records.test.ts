import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { sql } from 'kysely';
import { Webhook } from 'standardwebhooks';
import { afterAll, describe, expect, test } from 'vitest';
import type { LedgerLine } from '../../src/domain/books/export.js';
import type { WebhookDelivery } from '../../src/domain/messages/webhook-log.js';
import type { Page } from '../../src/domain/page.js';
import type { ReservationView } from '../../src/domain/reservations/view.js';
import { bookRefunded } from '../refunds/harness.js';
import type { TestApp } from '../support/app.js';
import { withDesk, type Desk } from '../support/money.js';

let app: TestApp;
let desk: Desk;

const SECRET = `whsec_${randomBytes(24).toString('base64')}`;
const received: { path: string; headers: Record<string, string>; body: string }[] = [];
let isRedirecting = false;
const endpoint = createServer(async (request, response) => {
  received.push({
    path: request.url!,
    headers: request.headers as Record<string, string>,
    body: await text(request),
  });
  response.writeHead(isRedirecting ? 307 : 204, { location: '/elsewhere' }).end();
}).listen(0, '127.0.0.1');
await once(endpoint, 'listening');
const ENDPOINT = `http://127.0.0.1:${(endpoint.address() as AddressInfo).port}/hook`;
afterAll(() => void endpoint.close());

withDesk((...started) => ([app, desk] = started), {
  OUTGOING_WEBHOOK_URLS: `${ENDPOINT}?token=private`,
  OUTGOING_WEBHOOK_SECRET: SECRET,
});

const list = async <Item>(path: string) => (await app.api.get<Page<Item>>(path)).body.data;
const csvLines = async (filter: string) =>
  (await app.api.get<string>(`/v1/ledger.csv?${filter}`)).body.trimEnd().split('\r\n');

describe('the ledger', () => {
  test('records a failed refund by adding entries', async () => {
    const { id } = await bookRefunded(app, desk);
    await desk.setLastRefund(id, 'failed');
    await desk.act(await desk.untilItem('refund_failed', id), 'settle', 'Bank transfer');

    expect((await list<LedgerLine>(`/v1/ledger?reservationId=${id}`)).toReversed()).toMatchObject([
      { kind: 'payment', method: 'gateway', amountMinor: 1500 },
      { kind: 'refund', amountMinor: -1500 },
      { kind: 'refund_reversal', amountMinor: 1500 },
      { kind: 'repayment', method: 'by_hand', amountMinor: -1500 },
    ]);
  });

  test.for(['update ledger set amount_minor = 1', 'delete from ledger', 'truncate ledger cascade'])(
    'refuses "%s"',
    async (statement) => {
      await desk.untilQuiet();
      await expect(sql.raw(statement).execute(app.service.store.db)).rejects.toThrow('append-only');
    },
  );

  test("exports people's text as text, and amounts as numbers", async () => {
    const { id } = await desk.bookUnpaid();
    const attendant = await app.api.post<{ key: string }>('/v1/keys', { name: '=1+1,"Zoë"', role: 'gate' });
    const asAttendant = { Authorization: `Bearer ${attendant.body.key}` };
    await desk.post(id, 'gate-payments', { method: 'cash', amountMinor: 750 }, asAttendant);
    await desk.cancel(id);
    await desk.act(await desk.untilItem('repay_by_hand', id), 'settle', 'Handed back');

    const [header, payment, repayment] = await csvLines(`reservationId=${id}`);
    expect(header).toMatch(/"at","kind","method","amount","amountMinor"/);
    expect(payment).toContain(',7.5,750,"EUR",');
    expect(payment).toContain(`,"'=1+1,""Zoë""",`);
    expect(repayment).toContain(',-7.5,-750,"EUR",');
  });

  test("exports a day in the lot's zone, whole, however many batches it takes", async () => {
    const { id } = await desk.bookPaid();
    // One entry every 30 seconds for three days, around the 23-hour day on which Berlin's clocks go forward.
    await sql`insert into ledger (id, reservation_id, payment_id, kind, method, amount_minor, currency, actor, at)
      select 'old' || n, ${id}, 'old' || n, 'payment', 'cash', 1, 'EUR', 'gate',
        timestamptz '2024-03-30Z' + n * interval '30 seconds'
      from generate_series(0, 3 * 2880) n`.execute(app.service.store.db);

    const [, ...lines] = await csvLines('lotId=main&from=2024-03-31&to=2024-03-31');
    expect(new Set(lines).size).toBe(23 * 120);
    expect(lines[0]).toContain('2024-03-30T23:00:00.000Z');
    expect((await app.api.get('/v1/ledger.csv?from=yesterday')).body).toMatchObject({
      code: 'invalid_request',
    });
  });
});

test('the timeline tells what happened in order, and who did it', async () => {
  const [support, attendant] = [await app.newUser('support'), await app.newUser('gate')];
  const { id } = await desk.bookUnpaid();
  await attendant.api.post(`/v1/reservations/${id}/gate-payments`, { method: 'upi', amountMinor: 1500 });
  await support.api.post(`/v1/reservations/${id}/cancel`);
  await desk.untilItem('repay_by_hand', id);
  await desk.untilQuiet();

  const timeline = await desk.timeline(id);
  const story = ['reservation.pay_at_gate', 'payment.received', 'reservation.cancelled', 'refund.ordered'];
  expect(timeline.filter(({ type }) => story.includes(type)).map(({ type, actor }) => [type, actor])).toEqual(
    [
      [story[0], 'system'],
      [story[1], attendant.name],
      [story[2], support.name],
      [story[3], 'system'],
    ],
  );
  expect(timeline.filter(({ type }) => type === 'message').at(-1)!.data).toMatchObject({
    kind: 'reservation_cancelled',
    status: 'SENT',
  });
});

test('search finds a booking by whatever the caller has, however it is typed', async () => {
  await app.putLot('berlin', { country: 'DE' });
  const driver = { phone: '+4915123456789', email: 'driver@example.com' };
  const { id, code, intentId } = await desk.bookPaid({ lotId: 'berlin', plate: 'B-XY 123', driver });
  await desk.grant(id, 100);
  await app.untilReservation(id, { refundedMinor: 100 });
  await app.postPayment(id, { transactionId: 'UPI-4815' });
  const search = async (typed: string) =>
    (await list<ReservationView>(`/v1/reservations?q=${encodeURIComponent(typed)}`)).map((found) => found.id);

  const phones = ['+49 151 2345 6789', '4915123456789', '0049 15123456789', '0151 / 234-56789'];
  const references = [id.toUpperCase(), code.toLowerCase(), intentId, (await desk.books(id)).refunds[0]!.id];
  for (const typed of [
    'b xy-123',
    'ＢＸＹ１２３',
    ' Driver@Example.com ',
    'UPI-4815',
    ...phones,
    ...references,
  ]) {
    expect(await search(typed), typed).toEqual([id]);
  }
  for (const typed of ['%', 'BXY12', "' or 1=1 --"]) expect(await search(typed), typed).toEqual([]);
});

describe('outgoing webhooks', () => {
  const requestsAbout = (id: string) => received.filter(({ body }) => body.includes(id));

  test('arrive signed and in order, with nothing personal in them', async () => {
    const { id, plate, driver } = await bookRefunded(app, desk);
    await desk.untilQuiet();

    const events = requestsAbout(id).map(({ body, headers }) => new Webhook(SECRET).verify(body, headers));
    expect(events).toMatchObject([
      { type: 'payment.received', data: { id, amountMinor: 1500, currency: 'EUR' } },
      { type: 'reservation.completed', data: { id, lotId: 'main' } },
      { type: 'reservation.cancelled', data: { id, refundMinor: 1500 } },
      { type: 'refund.succeeded', data: { id, amountMinor: 1500 } },
    ]);
    for (const personal of [plate!, driver.phone!]) expect(JSON.stringify(events)).not.toContain(personal);
  });

  test('follow no redirect, are repeated under the same id, and log every attempt', async () => {
    isRedirecting = true;
    const { id } = await desk.bookPaid();
    const attempts = async () =>
      (await list<WebhookDelivery>('/v1/webhook-deliveries')).filter(
        ({ subjectId, type }) => subjectId === id && type === 'payment.received',
      );
    await expect.poll(attempts).not.toEqual([]);
    isRedirecting = false;
    await desk.untilQuiet();

    const log = await attempts();
    expect(log.at(-1)).toMatchObject({
      attempt: 1,
      succeeded: false,
      result: expect.stringContaining('307'),
    });
    expect(log[0]).toMatchObject({ succeeded: true, result: 'HTTP 204', endpoint: ENDPOINT });
    const copies = requestsAbout(id).filter(({ body }) => body.includes('payment.received'));
    expect(new Set(copies.map(({ headers }) => headers['webhook-id'])).size).toBe(1);
    expect(received.map(({ path }) => path)).not.toContain('/elsewhere');
  });
});
