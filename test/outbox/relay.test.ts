import { randomUUID } from 'node:crypto';
import { getExpectedTwilioSignature } from 'twilio/lib/webhooks/webhooks.js';
import { afterAll, beforeAll, beforeEach, describe, expect, test, vi } from 'vitest';
import { createActivities } from '../../activities/index.js';
import { MAX_AT_ONCE } from '../../activities/outbox/relay.js';
import { assemble } from '../../src/app/assemble.js';
import { sweep } from '../../src/app/sweep.js';
import type { Change } from '../../src/domain/change.js';
import { DAY_MS, MINUTE_MS } from '../../src/domain/clock.js';
import { SYSTEM, transact } from '../../src/domain/store.js';
import { newGate, startAppWithoutRuns, textsTo, tryCharge } from '../reservations/harness.js';
import type { TestApp } from '../support/app.js';

/** Longer than any lease or backoff. */
const A_WHILE_MS = 5 * MINUTE_MS;

let app: TestApp;
let phones = 0;

beforeAll(async () => {
  app = await startAppWithoutRuns({ GATEWAY_TIMEOUT: '30s' });
});
afterAll(() => app.stop());

beforeEach(async () => {
  await app.sandbox.clearFaults();
  await app.service.store.db.deleteFrom('outbox').execute();
  await app.service.store.db.deleteFrom('attention').execute();
});

/** A relay as a process that has just started would have it: its adapters remember nothing. */
function newProcess() {
  const { config, log, random, store } = app.service;
  const parts = assemble(config, { db: store.db, log, clock: app.clock, random });
  const start = vi.spyOn(parts.engine, 'start').mockResolvedValue();
  const sendSms = parts.carriers.sms.send.bind(parts.carriers.sms);
  return { ...parts, start, sendSms, sms: vi.spyOn(parts.carriers.sms, 'send') };
}

async function drainLater(relay = newProcess().relay, afterMs = A_WHILE_MS) {
  app.advanceClock(afterMs);
  await relay.drainOnce();
}

function newPhone() {
  return `+4477008${String(++phones).padStart(5, '0')}`;
}

function queueTexts(change: Change, to: string, bodies: string[]) {
  for (const body of bodies) change.send(`${to}:${body}`, to, { channel: 'sms', kind: 'test', to, body });
}

/** Commits texts to a new phone, and returns it. */
async function commitTexts(...bodies: string[]) {
  const to = newPhone();
  await transact(app.service.store, SYSTEM, async (change) => queueTexts(change, to, bodies));
  return to;
}

/** Without the reference that the SMS adapter adds. */
async function received(to: string) {
  return (await textsTo(app, to)).map((text) => text.replace(/ \(ref \w+\)$/, ''));
}

function rowOf(id: string) {
  return app.service.store.db.selectFrom('outbox').selectAll().where('id', '=', id).executeTakeFirst();
}

async function confirmedBooking(driver: { phone: string; email?: string }) {
  const id = await app.reserveAsync({ driver });
  await tryCharge(app.service, id);
  expect(await createActivities(app.service).confirmReservation(id)).toBe('COMPLETED');
  return id;
}

describe('a message exists exactly when its change committed', () => {
  test('one saved by a process that stopped before sending it is sent by the next', async () => {
    const phone = newPhone();
    const id = await confirmedBooking({ phone });
    const messageId = `${id}:reservation_confirmed:sms`;
    expect(await rowOf(messageId)).toMatchObject({ status: 'PENDING' });
    expect(await received(phone)).toEqual([]);
    app.advanceClock(A_WHILE_MS);

    const { relay, start } = newProcess();
    relay.start();
    await app.untilDelivered().finally(() => relay.stop());

    expect(await received(phone)).toEqual([expect.stringContaining('Parking confirmed')]);
    expect(await rowOf(messageId)).toMatchObject({
      status: 'SENT',
      providerId: expect.stringMatching(/^SM/),
    });
    expect(start.mock.calls).toEqual([[{ workflow: 'reserveAndPrepay', id }]]);
  });

  test('a change that rolls back sends nothing and starts nothing', async () => {
    const [kept, lost] = [await commitTexts('kept'), newPhone()];
    const { relay, store, start } = newProcess();
    relay.start();

    const change = transact(store, SYSTEM, async (change) => {
      queueTexts(change, lost, ['lost']);
      change.start({ workflow: 'refund', id: randomUUID() });
      await change.flush();
      throw new Error('Rolled back');
    });
    await expect(change).rejects.toThrow('Rolled back');
    await relay.stop();
    await drainLater(relay);

    expect([await received(kept), await received(lost)]).toEqual([['kept'], []]);
    expect(start).not.toHaveBeenCalled();
  });

  test('confirmed and then cancelled while the relay is stopped: the cancellation comes last', async () => {
    const driver = { phone: newPhone(), email: 'both@example.com' };
    const id = await confirmedBooking(driver);
    await app.api.post(`/v1/reservations/${id}/cancel`, {}, { Prefer: 'respond-async' });
    // The confirmations fail at first, which tempts the cancellations to overtake them.
    const { relay, carriers, sms, sendSms } = newProcess();
    const sendMail = carriers.mailer.send.bind(carriers.mailer);
    const failIfConfirmation = async ({ body }: { body: string }) => {
      if (body.includes('confirmed')) throw new Error('The provider is down');
    };
    sms.mockImplementation((text) => failIfConfirmation(text).then(() => sendSms(text)));
    vi.spyOn(carriers.mailer, 'send').mockImplementation((mail) =>
      failIfConfirmation(mail).then(() => sendMail(mail)),
    );

    await drainLater(relay);
    await drainLater();

    for (const to of [driver.phone, driver.email]) {
      expect(await received(to)).toEqual([
        expect.stringContaining('Parking confirmed'),
        expect.stringContaining('is cancelled'),
      ]);
    }
  });
});

describe('delivered more than once, it is still one SMS', () => {
  test('when a relay hangs after sending, and another takes over its lease', async () => {
    const phone = await commitTexts('first', 'second');
    const [hung, successor, gate] = [newProcess(), newProcess(), newGate()];
    hung.sms.mockImplementationOnce((sms) => hung.sendSms(sms).finally(gate.pass));
    const draining = hung.relay.drainOnce();
    await gate.reached;
    // A claim passes over a row that is being written, and the provider's report on the text is such a write.
    await expect.poll(() => rowOf(`${phone}:first`)).toMatchObject({ deliveryStatus: 'delivered' });

    await successor.relay.drainOnce();
    expect(successor.sms).not.toHaveBeenCalled();
    await drainLater(successor.relay);
    gate.open();
    await draining;

    expect(successor.sms.mock.calls.map(([{ body }]) => body)).toEqual(['first', 'second']);
    expect(await received(phone)).toEqual(['first', 'second']);
  });

  test('when a write to its row hides it from one claim, the next poll takes it', async () => {
    const phone = await commitTexts('hello');
    const { relay, store, sms } = newProcess();

    await store.db.transaction().execute(async (tx) => {
      await tx.selectFrom('outbox').select('id').forUpdate().execute();
      await relay.drainOnce();
      expect(sms).not.toHaveBeenCalled();
      relay.start();
    });
    await app.untilDelivered().finally(() => relay.stop());

    expect(await received(phone)).toEqual(['hello']);
  });

  test('when the same change is made twice', async () => {
    const phone = await commitTexts('once');
    await drainLater();

    await transact(app.service.store, SYSTEM, async (change) => queueTexts(change, phone, ['once']));
    await drainLater();

    expect(await received(phone)).toEqual(['once']);
  });
});

test('three relays at once share the work, send each message once and keep each driver’s order', async () => {
  const bodies = ['first', 'second', 'third'];
  const drivers = await Promise.all(Array.from({ length: 70 }, () => commitTexts(...bodies)));
  const processes = [newProcess(), newProcess(), newProcess()];
  const gate = newGate();
  for (const { sms, sendSms } of processes)
    sms.mockImplementation((text) => gate.pass().then(() => sendSms(text)));

  const draining = Promise.all(processes.map(({ relay }) => relay.drainOnce()));
  await expect.poll(() => processes.every(({ sms }) => sms.mock.calls.length > 0)).toBe(true);
  gate.open();
  await draining;

  expect(processes.flatMap(({ sms }) => sms.mock.calls)).toHaveLength(210);
  expect(await Promise.all(drivers.map(received))).toEqual(Array(70).fill(bodies));
});

test('a flood of starts reaches a slow engine only so many at once, and the rest follow in turn', async () => {
  const { relay, store, start } = newProcess();
  const gate = newGate();
  start.mockImplementation(gate.pass);
  const runs = Array.from(
    { length: MAX_AT_ONCE + 10 },
    () => ({ workflow: 'refund', id: randomUUID() }) as const,
  );
  // Time stands still, so that no writer's lease ends while the flood is counted.
  const frozen = vi.spyOn(store, 'clock').mockReturnValue(app.clock());
  relay.start();

  await Promise.all(runs.map((run) => transact(store, SYSTEM, async (change) => change.start(run))));
  expect(start).toHaveBeenCalledTimes(MAX_AT_ONCE);
  gate.open();
  await relay.stop();
  frozen.mockRestore();
  await drainLater(relay);

  expect(start.mock.calls.map(([{ id }]) => id).sort()).toEqual(runs.map(({ id }) => id).sort());
});

test('a rush of bookings holds up starts for a few seconds only, and messages not at all', async () => {
  const run = { workflow: 'refund', id: randomUUID() } as const;
  await transact(app.service.store, SYSTEM, async (change) => change.startInTurn(run));
  const phone = await commitTexts('hello');
  const { relay, store, start } = newProcess();
  const now = app.clock();
  const clock = vi.spyOn(store, 'clock').mockReturnValue(now);
  vi.spyOn(store.bookingLine, 'isCrowded', 'get').mockReturnValue(true);

  await relay.drainOnce();
  expect([start.mock.calls, await received(phone)]).toEqual([[], ['hello']]);
  clock.mockReturnValue(new Date(+now + 5000));
  await relay.drainOnce();

  expect(start.mock.calls).toEqual([[run]]);
});

test('the sweep leaves a run that waits its turn to the relay, and starts it only once it is lost', async () => {
  const run = { workflow: 'reserveAndPrepay', id: await app.reserveAsync() };
  const parts = newProcess();
  vi.spyOn(parts.engine, 'listOpenWorkflowIds').mockResolvedValue(new Set());
  const sweepOnce = () => sweep({ ...parts, overdueAfterMs: 365 * DAY_MS });

  expect(await sweepOnce()).not.toContainEqual(expect.objectContaining(run));
  await parts.relay.drainOnce();
  expect(parts.start).toHaveBeenLastCalledWith(run);
  expect(await sweepOnce()).toContainEqual(expect.objectContaining(run));
});

describe('a message that cannot be sent', () => {
  test('is tried at growing gaps, never more than about two minutes apart', async () => {
    const id = `${await commitTexts('hello')}:hello`;
    await app.sandbox.setFaults({ rates: { NOTIFICATION_FAILURE: 1 } });
    let now = app.clock();
    const { config, log, store } = app.service;
    const { relay } = assemble(config, { db: store.db, log, clock: () => now, random: () => 0.5 });

    const gapsMs = [];
    while (gapsMs.length < 9) {
      await relay.drainOnce();
      const { availableAt } = (await rowOf(id))!;
      gapsMs.push(+availableAt - +now);
      now = availableAt;
    }

    expect(gapsMs).toEqual([1500, 2000, 3000, 5000, 9000, 17_000, 33_000, 61_000, 61_000]);
  });

  test('mail is down for an hour and one address is refused: the rest follows, and that one is parked', async () => {
    const drivers = ['early', 'refused', 'late'].map((name) => ({
      phone: newPhone(),
      email: `${name}@example.com`,
    }));
    const refusedRecipients = ['refused@example.com'];
    await app.sandbox.setFaults({
      rates: { NOTIFICATION_FAILURE: 1 },
      channels: ['email'],
      refusedRecipients,
    });
    const { relay } = newProcess();
    const counts = (channel: 'phone' | 'email') =>
      Promise.all(drivers.map(async (driver) => (await received(driver[channel])).length));

    const ids = [];
    for (const driver of drivers) {
      ids.push(await confirmedBooking(driver));
      await drainLater(relay, 20 * MINUTE_MS);
    }
    expect([await counts('phone'), await counts('email')]).toEqual([
      [1, 1, 1],
      [0, 0, 0],
    ]);
    await app.sandbox.setFaults({ refusedRecipients });
    await drainLater(relay);

    expect(await counts('email')).toEqual([1, 0, 1]);
    expect(await rowOf(`${ids[1]}:reservation_confirmed:email`)).toMatchObject({ status: 'PARKED' });
    expect(await app.attention()).toMatchObject([{ kind: 'message_parked', reservationId: ids[1] }]);
  });

  test('is parked after three days, which lets the next one through; a start never is', async () => {
    const phone = await commitTexts('doomed', 'next');
    const run = { workflow: 'refund', id: randomUUID() } as const;
    await transact(app.service.store, SYSTEM, async (change) => change.start(run));
    const { relay, start } = newProcess();
    start.mockRejectedValueOnce(new Error('Temporal is down'));
    await app.sandbox.failNext('NOTIFICATION_FAILURE');

    await drainLater(relay, 3 * DAY_MS + 1);
    await drainLater(relay);

    expect(await received(phone)).toEqual(['next']);
    expect(await app.attention()).toMatchObject([{ kind: 'message_parked' }]);
    expect(start.mock.calls).toEqual([[run], [run]]);
  });

  test('holds up no other channel, even when its provider hangs under a backlog', async () => {
    await Promise.all(Array.from({ length: 40 }, () => commitTexts('stuck')));
    const { relay, store, sms, start } = newProcess();
    const gate = newGate();
    sms.mockImplementation(() => gate.pass().then(() => ({ providerId: 'SM1' })));
    relay.start();
    await gate.reached;

    await transact(store, SYSTEM, async (change) => {
      change.send('mail', 'mail', {
        channel: 'email',
        kind: 'test',
        to: 'free@example.com',
        subject: 'Hi',
        body: 'Hi',
      });
      change.start({ workflow: 'refund', id: randomUUID() });
    });

    await expect.poll(() => received('free@example.com')).toHaveLength(1);
    expect(start).toHaveBeenCalled();
    gate.open();
    await app.untilDelivered().finally(() => relay.stop());
  });
});

describe('Twilio’s delivery report', () => {
  async function report(
    messageId: string,
    params: Record<string, string>,
    token = app.config.TWILIO_AUTH_TOKEN,
  ) {
    const url = `${app.url}/webhooks/twilio?${new URLSearchParams({ messageId })}`;
    const headers = { 'X-Twilio-Signature': getExpectedTwilioSignature(token, url, params) };
    return (await fetch(url, { method: 'POST', headers, body: new URLSearchParams(params) })).status;
  }

  /** Sends a text past the sandbox, which would report it delivered. `meanwhile` runs before Twilio's reply. */
  async function sendUnreported(meanwhile?: (id: string) => Promise<unknown>) {
    const id = `${await commitTexts('hello')}:hello`;
    const { relay, sms } = newProcess();
    sms.mockImplementation(async () => (await meanwhile?.(id), { providerId: 'SM1' }));
    await relay.drainOnce();
    return id;
  }

  test('is recorded, and a final one stands whatever comes after it', async () => {
    const id = `${await commitTexts('hello')}:hello`;
    await drainLater();
    await expect.poll(() => rowOf(id)).toMatchObject({ deliveryStatus: 'delivered' });

    for (const MessageStatus of ['sent', 'failed']) expect(await report(id, { MessageStatus })).toBe(204);

    expect(await rowOf(id)).toMatchObject({ status: 'SENT', deliveryStatus: 'delivered' });
    expect(await app.attention()).toEqual([]);
  });

  test.each(['after', 'before'])('of a failure, %s Twilio’s own reply, raises one item', async (when) => {
    const fail = (id: string) => report(id, { MessageStatus: 'undelivered', ErrorCode: '30003' });
    const id = await sendUnreported(when === 'before' ? fail : undefined);

    expect([await fail(id), await fail(id)]).toEqual([204, 204]);

    expect(await rowOf(id)).toMatchObject({ status: 'PARKED', deliveryStatus: 'undelivered' });
    expect(await app.attention()).toMatchObject([{ summary: expect.stringContaining('30003') }]);
  });

  test('with a bad signature changes nothing', async () => {
    const id = await sendUnreported();

    expect(await report(id, { MessageStatus: 'failed' }, 'another token')).toBe(401);

    expect(await rowOf(id)).toMatchObject({ status: 'SENT', deliveryStatus: null });
  });
});
