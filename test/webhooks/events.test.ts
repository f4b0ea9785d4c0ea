import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Webhook } from 'standardwebhooks';
import { describe, expect, test } from 'vitest';
import { newSandboxSettings } from '../../src/app/local/dev-settings.js';
import { MINUTE_MS } from '../../src/domain/clock.js';
import { sagaOf } from '../../src/domain/runs.js';
import { createScratchFolder } from '../support/engines.js';
import { app, runs, serveOnDevServer } from '../waits/service.js';
import {
  attentionAbout,
  bookAndSuspend,
  CHECKOUT,
  EXTERNAL,
  FINISHED,
  messagesTo,
  moneyOf,
  stepStatuses,
  timelineOf,
} from '../waits/support.js';

const newSecret = () => newSandboxSettings().EVENTS_WEBHOOK_SECRET!;
const [SECRET, OLD_SECRET] = [newSecret(), newSecret()];
const UNMATCHED = { matched: [], duplicate: false };
const DUPLICATE = { matched: [], duplicate: true };

serveOnDevServer({ settings: { EVENTS_WEBHOOK_SECRET: `${SECRET},${OLD_SECRET}` } });

function paymentFor(key: string, data: object = {}) {
  const payment = { transactionId: randomUUID(), amountMinor: 1500, currency: 'EUR', ...data };
  return { name: 'payment.confirmed', key, data: payment };
}

const storedEvents = () =>
  app.service.store.db.selectFrom('events').select('seq').where('source', '=', 'events').execute();

describe('matching', () => {
  test('a wrong key, the right key, then the same message id: nothing, one advance, nothing', async () => {
    const waiting = await bookAndSuspend(app, EXTERNAL);
    const { id, driver } = waiting;
    expect(waiting).toMatchObject({
      status: 'PAYMENT_PENDING',
      execution: { waitingFor: [{ step: 'charge', events: ['payment.confirmed'], key: id }] },
    });
    expect(stepStatuses(waiting)).toMatchObject({
      hold: 'COMPLETED',
      charge: 'SUSPENDED',
      confirm: 'PENDING',
    });

    const wrong = await app.postPayment(randomUUID(), { transactionId: 'UPI-STRAY' });

    expect(wrong).toMatchObject({ status: 200, body: UNMATCHED });
    expect(await messagesTo(app, driver.phone)).toEqual([]);
    expect(await app.reservation(id)).toEqual(waiting);
    expect(app.stepsOf(sagaOf(waiting))).toEqual(['holdSpot', 'requestPayment']);
    expect(await app.attention()).toMatchObject([
      { kind: 'unmatched_money', amountMinor: 1500, summary: expect.stringContaining('UPI-STRAY') },
    ]);

    const right = await app.postPayment(id, { transactionId: 'UPI-4815' }, 'message-1');

    expect(right.body).toEqual({ matched: [id], duplicate: false });
    const paid = await app.untilReservation(id, { status: 'COMPLETED', paidMinor: 1500, ...FINISHED });
    expect(new Set(Object.values(stepStatuses(paid)))).toEqual(new Set(['COMPLETED']));
    expect(await timelineOf(app, 'reservations', id)).toContainEqual(
      expect.objectContaining({ data: expect.objectContaining({ reference: 'UPI-4815' }) }),
    );

    expect((await app.postPayment(id, { transactionId: 'UPI-1623' }, 'message-1')).body).toEqual(DUPLICATE);

    expect(await app.reservation(id)).toEqual(paid);
    expect(await messagesTo(app, driver.phone)).toHaveLength(1);
  });

  test('a transfer sent again with the right key is no longer unmatched, and one used twice is flagged', async () => {
    const [first, second] = [await bookAndSuspend(app, EXTERNAL), await bookAndSuspend(app, EXTERNAL)];
    const transfer = { transactionId: 'UPI-MISTYPED' };
    const items = async () =>
      (await app.attention()).filter(({ summary }) => summary.includes('UPI-MISTYPED'));
    await app.postPayment(randomUUID(), transfer);
    expect(await items()).toHaveLength(1);

    await app.postPayment(first.id, transfer);
    expect(await items()).toEqual([]);

    expect((await app.postPayment(second.id, transfer)).body.matched).toEqual([second.id]);
    expect(await items()).toMatchObject([
      { kind: 'unmatched_money', reservationId: second.id, summary: expect.stringContaining(first.id) },
    ]);
  });

  test('an event with another name wakes nothing', async () => {
    const waiting = await bookAndSuspend(app, EXTERNAL);

    const { body } = await app.api.postEvent(SECRET, { ...paymentFor(waiting.id), name: 'payment.failed' });

    expect(body).toEqual(UNMATCHED);
    expect(await app.reservation(waiting.id)).toEqual(waiting);
  });

  test('ten copies on two API processes, and another id for the same payment, count once', async () => {
    const other = await app.startAnother({ role: 'api' });
    const { id, driver } = await bookAndSuspend(app, EXTERNAL);
    const messageIds = [...Array<string>(10).fill('copied'), 'renamed'];

    const replies = await Promise.all(
      messageIds.map((messageId, n) =>
        (n % 2 ? app : other).postPayment(id, { transactionId: 'T' }, messageId),
      ),
    );

    const bodies = replies.map(({ body }) => body);
    expect(bodies.filter(({ duplicate }) => !duplicate)).toEqual([{ matched: [id], duplicate: false }]);
    await app.untilReservation(id, { status: 'COMPLETED', paidMinor: 1500, refundingMinor: 0 });
    expect(await messagesTo(app, driver.phone)).toHaveLength(1);
  });

  test('a payment that comes before its wait opens is kept, and the wait takes it', async () => {
    await app.restart({ role: 'api' });
    const id = await app.reserveAsync(EXTERNAL);

    expect((await app.postPayment(id)).body).toEqual(UNMATCHED);
    expect(await app.reservation(id)).toMatchObject({ status: 'HELD', execution: { status: 'RUNNING' } });
    await app.restart();

    await app.untilReservation(id, { status: 'COMPLETED', paidMinor: 1500, refundingMinor: 0 });
    expect((await timelineOf(app, 'reservations', id)).map(({ type }) => type)).toContain('wait.answered');
  });
});

describe('signatures', () => {
  test('a missing, wrong, stale or altered signature is refused and stores nothing', async () => {
    const waiting = await bookAndSuspend(app, EXTERNAL);
    const event = paymentFor(waiting.id);
    const before = await storedEvents();
    const now = new Date();
    const signedForLess = {
      'webhook-id': 'refused',
      'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
      'webhook-signature': new Webhook(SECRET).sign('refused', now, JSON.stringify({ ...event, data: {} })),
    };

    const replies = await Promise.all([
      app.api.send('POST', '/webhooks/events', event),
      app.api.send('POST', '/webhooks/events', event, signedForLess),
      app.api.postEvent(newSecret(), event, 'refused'),
      app.api.postEvent(SECRET, event, 'refused', new Date(Date.now() - 6 * MINUTE_MS)),
      app.api.postEvent(SECRET, event, 'refused', new Date(Date.now() + 10 * MINUTE_MS)),
    ]);

    expect(replies).toMatchObject(replies.map(() => ({ status: 401, body: { code: 'bad_signature' } })));
    expect(await storedEvents()).toHaveLength(before.length);
    expect(await app.reservation(waiting.id)).toEqual(waiting);
    expect((await app.api.postEvent(SECRET, event, 'refused')).body).toMatchObject({ matched: [waiting.id] });
  });

  test('a malformed payment is refused by field, and its message id stays free for the correction', async () => {
    const { id } = await bookAndSuspend(app, EXTERNAL);

    for (const data of [
      { amountMinor: 15.5 },
      { amountMinor: 0 },
      { currency: 'EURO' },
      { transactionId: '' },
    ]) {
      expect(await app.postPayment(id, data, 'corrected')).toMatchObject({
        status: 422,
        body: { errors: [{ field: `data.${Object.keys(data)[0]}` }] },
      });
    }

    expect((await app.postPayment(id, { currency: 'eur' }, 'corrected')).body.matched).toEqual([id]);
  });

  test("the manual's script pays for a booking, and prints what the manual shows", async () => {
    const { id } = await bookAndSuspend(app, EXTERNAL);
    const manual = await readFile(new URL('../../docs/waits.md', import.meta.url), 'utf8');
    const blockOf = (language: string) => manual.split(`\`\`\`${language}\n`)[1]!.split('\n```')[0]!;
    const cwd = await createScratchFolder();
    await writeFile(join(cwd, 'report-payment.mjs'), blockOf('js'));
    const env = { PUBLIC_URL: app.url, EVENTS_WEBHOOK_SECRET: SECRET };

    for (const example of blockOf('console').replaceAll('<reservation id>', id).split('$ node ').slice(1)) {
      const [command, shown] = example.split('\n');
      const { stdout } = await promisify(execFile)(process.execPath, command!.split(' '), { cwd, env });
      expect(stdout.trim()).toBe(shown);
    }

    await app.untilReservation(id, { status: 'COMPLETED', paidMinor: 1500 });
  });

  test('during a rotation both secrets work, and afterwards only the new one does', async () => {
    const statusWith = async (secret: string) =>
      (await app.api.postEvent(secret, { name: 'ping', key: 'k' })).status;
    expect([await statusWith(SECRET), await statusWith(OLD_SECRET)]).toEqual([200, 200]);

    await app.restart({}, { EVENTS_WEBHOOK_SECRET: SECRET });

    expect([await statusWith(SECRET), await statusWith(OLD_SECRET)]).toEqual([200, 401]);
  });
});

describe('money that cannot be kept', () => {
  test.each([
    { amountMinor: 1499, currency: 'EUR' },
    { amountMinor: 1501, currency: 'EUR' },
    { amountMinor: 1500, currency: 'USD' },
  ])('$amountMinor $currency for 1500 EUR goes back whole, and the wait goes on', async (money) => {
    const { id, driver, execution } = await bookAndSuspend(app, EXTERNAL);

    expect((await app.postPayment(id, money)).body).toEqual(UNMATCHED);

    expect(await app.reservation(id)).toMatchObject({ dueMinor: 1500, execution });
    expect(await messagesTo(app, driver.phone)).toEqual([expect.stringContaining('cannot keep')]);
    expect((await app.postPayment(id)).body.matched).toEqual([id]);
    await app.untilReservation(id, { status: 'COMPLETED', dueMinor: 0 });
    expect(await attentionAbout(app, id)).toMatchObject([{ kind: 'repay_by_hand', ...money }]);
  });

  test('of two different payments at once, one pays and the other goes back', async () => {
    const { id } = await bookAndSuspend(app, EXTERNAL);

    const replies = await Promise.all([app.postPayment(id), app.postPayment(id)]);

    expect(replies.flatMap(({ body }) => body.matched)).toEqual([id]);
    await app.untilReservation(id, { status: 'COMPLETED', paidMinor: 3000, refundingMinor: 1500 });
    expect(await attentionAbout(app, id)).toMatchObject([{ kind: 'repay_by_hand', amountMinor: 1500 }]);
  });

  test('cancelling ends the wait, and a payment after that goes back', async () => {
    const { id } = await bookAndSuspend(app, EXTERNAL);
    await app.api.post(`/v1/reservations/${id}/cancel`);
    expect(await runs.resultOf(sagaOf({ id }))).toBe('CANCELLED');

    expect((await app.postPayment(id)).body).toEqual(UNMATCHED);

    expect(await app.reservation(id)).toMatchObject({
      status: 'CANCELLED',
      refundingMinor: 1500,
      execution: { status: 'FAILED', waitingFor: [] },
    });
  });

  test('paying another way closes the open checkout, so it cannot be paid as well', async () => {
    const { id, paymentUrl } = await bookAndSuspend(app, CHECKOUT);

    expect((await app.postPayment(id)).body.matched).toEqual([id]);

    await app.untilReservation(id, { status: 'COMPLETED' });
    await expect.poll(async () => (await fetch(paymentUrl!)).status).toBe(410);
    expect(await moneyOf(app, id)).toEqual({ charged: [], refunded: [] });
  });

  test('a payment after the stored deadline goes back though the timer is late', async () => {
    const { id } = await bookAndSuspend(app, EXTERNAL);
    await app.untilDelivered();
    app.advanceClock(15 * MINUTE_MS + 1);

    expect((await app.postPayment(id)).body).toEqual(UNMATCHED);

    expect(await app.reservation(id)).toMatchObject({ status: 'PAYMENT_PENDING', refundingMinor: 1500 });
  });
});
