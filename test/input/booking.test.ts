import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { createActivities } from '../../activities/index.js';
import { DAY_MS, HOUR_MS } from '../../src/domain/clock.js';
import type { ReservationView } from '../../src/domain/reservations/view.js';
import { startAppWithoutRuns, tryCharge } from '../reservations/harness.js';
import type { TestApp } from '../support/app.js';

const YEAR = new Date().getUTCFullYear() + 1;
const CLOCKS_FORWARD = lastSundayOf(3);
const CLOCKS_BACK = lastSundayOf(10);

let app: TestApp;

beforeAll(async () => {
  app = await startAppWithoutRuns({ GATEWAY_TIMEOUT: '30s' });
  await app.putLot('main', { spots: 100, country: 'DE' });
});
afterAll(() => app.stop());

function lastSundayOf(month: number) {
  return `${YEAR}-${String(month).padStart(2, '0')}-${31 - new Date(Date.UTC(YEAR, month - 1, 31)).getUTCDay()}`;
}

function post(body: unknown, key: string = randomUUID(), { api }: Pick<TestApp, 'api'> = app) {
  const headers = { Prefer: 'respond-async', 'Idempotency-Key': key };
  return api.post<ReservationView>('/v1/reservations', body, headers);
}

async function countHolds() {
  return (await app.service.store.db.selectFrom('holds').select('spot').execute()).length;
}

/** Books, takes the saga's steps by hand, and returns what the gateway took and what the driver is told. */
async function bookAndPay(fields: Record<string, unknown>) {
  const id = await app.reserveAsync(fields);
  await tryCharge(app.service, id);
  await createActivities(app.service).confirmReservation(id);
  const { envelope } = await app.service.store.db
    .selectFrom('outbox')
    .select('envelope')
    .where('id', '=', `${id}:reservation_confirmed:sms`)
    .executeTakeFirstOrThrow();
  const { charges } = await app.sandbox.books({ reservationId: id });
  return { charges, text: 'body' in envelope && envelope.body };
}

describe('bad input gets a problem document that names the field, and holds no spot', () => {
  async function expectRefusal(body: unknown, status: number, code: string, field: string) {
    const holds = await countHolds();

    const reply = await post(body);

    expect(reply).toMatchObject({ status, body: { status, code, errors: [{ field }] } });
    expect(reply.headers['content-type']).toContain('application/problem+json');
    expect(await countHolds()).toBe(holds);
    return reply;
  }

  test.each<[string, string, Record<string, unknown>]>([
    ['an unknown lot', 'lotId', { lotId: 'nowhere' }],
    ['a lot id with a NUL', 'lotId', { lotId: 'ma\0in' }],
    ['an end before its start', 'endsAt', { hours: -1 }],
    ['an end at its start', 'endsAt', { hours: 0 }],
    ['a stay in the past', 'startsAt', { startsInMs: -DAY_MS }],
    ['a stay that has just ended', 'endsAt', { startsInMs: -HOUR_MS / 6, hours: 0.1 }],
    ['a stay of a year', 'endsAt', { hours: 365 * 24 }],
    ['a stay ten years ahead', 'startsAt', { startsInMs: 3650 * DAY_MS }],
    ['a day that does not exist', 'startsAt', { startsAt: `${YEAR}-02-30T09:00` }],
    ['a date with its year last', 'endsAt', { endsAt: `05/06/${YEAR} 09:00` }],
    ['a time as a number', 'startsAt', { startsAt: 1900000000 }],
    ['a time that the clocks skip', 'startsAt', { startsAt: `${CLOCKS_FORWARD}T02:30` }],
    ['a time that happens twice', 'endsAt', { endsAt: `${CLOCKS_BACK}T02:30` }],
    ['a phone in words', 'driver.phone', { driver: { phone: 'call me' } }],
    ['half a phone', 'driver.phone', { driver: { phone: '+44 77' } }],
    ['no phone', 'driver.phone', { driver: {} }],
    [
      'a bad email',
      'driver.email',
      { driver: { phone: '+447700900123', email: 'a@b\r\nBcc: c@example.com' } },
    ],
    ['no driver', 'driver', { driver: null }],
    ['an empty plate', 'plate', { plate: ' - ' }],
    ['a plate with markup', 'plate', { plate: '<b>AB1</b>' }],
    ['an unknown way to pay', 'payment.method', { payment: { method: 'barter' } }],
    ['a card without a token', 'payment.token', { payment: { method: 'card' } }],
  ])('%s', async (_name, field, fields) => {
    await expectRefusal(app.bookingRequest(fields), 422, 'invalid_request', field);
  });

  test('a card number, which is not repeated back', async () => {
    const request = app.bookingRequest({ payment: { method: 'card', token: '4242424242424242' } });

    const { body } = await expectRefusal(request, 422, 'invalid_request', 'payment.token');

    expect(JSON.stringify(body) + app.logs.join()).not.toContain('42424242');
  });

  test.each([
    ['broken JSON', '{"lotId": "main",', 400, 'malformed_json'],
    ['a list', '[]', 422, 'invalid_request'],
    ['an oversized body', JSON.stringify({ plate: 'A'.repeat(100_000) }), 413, 'body_too_large'],
  ])('%s', async (_name, body, status, code) => {
    await expectRefusal(body, status, code, 'body');
  });

  test('several missing fields, which are all named', async () => {
    const { body } = await post({ lotId: 'main' });

    const missing = ['startsAt', 'endsAt', 'plate', 'driver', 'payment'];
    expect(body).toMatchObject({ errors: missing.map((field) => ({ field, message: 'is required' })) });
  });
});

describe('prices', () => {
  test.each([
    [1 / 60, 500],
    [1, 500],
    [1.001, 1000],
  ])('are the server’s: %d hours cost %i, whatever the request says', async (hours, amountMinor) => {
    expect((await post(app.bookingRequest({ hours, amountMinor: 1 }))).body).toMatchObject({ amountMinor });
  });

  test('stay as they were at booking when the lot’s rate changes', async () => {
    await app.putLot('rising');
    const id = await app.reserveAsync({ lotId: 'rising' });
    await app.putLot('rising', { hourlyRateMinor: 900 });

    await tryCharge(app.service, id);

    expect((await app.sandbox.books({ reservationId: id })).charges).toMatchObject([{ amount: 1500 }]);
  });

  test.each([
    [CLOCKS_FORWARD, 1000, /01:00 CET to .* 04:00 CEST/],
    [CLOCKS_BACK, 2000, /01:00 CEST to .* 04:00 CET/],
  ])('follow real time across the clock change of %s', async (day, amount, shown) => {
    const { charges, text } = await bookAndPay({ startsAt: `${day}T01:00`, endsAt: `${day}T04:00` });

    expect(charges).toMatchObject([{ amount }]);
    expect(text).toMatch(shown);
  });

  test.each([
    ['JPY', 1500, 'JPY 1500'],
    // Stripe wants this one with two decimals that the currency does not have.
    ['ISK', 150_000, 'ISK 1500'],
  ])('in zero-decimal %s reach the gateway and the driver rightly', async (currency, amount, shown) => {
    await app.putLot(currency, { currency });

    const { charges, text } = await bookAndPay({ lotId: currency });

    expect(charges).toMatchObject([{ amount, currency: currency.toLowerCase() }]);
    expect(text).toContain(`Paid ${shown}.`);
  });

  test('of nothing are confirmed without the gateway', async () => {
    await app.putLot('free', { hourlyRateMinor: 0 });
    const { gatewayRequests } = await app.sandbox.counts();

    expect((await bookAndPay({ lotId: 'free' })).text).toContain('Parking confirmed');
    expect(await app.sandbox.counts()).toMatchObject({ gatewayRequests });
  });
});

describe('an Idempotency-Key', () => {
  test('is required', async () => {
    const holds = await countHolds();

    const reply = await app.api.send('POST', '/v1/reservations', app.bookingRequest());

    expect(reply).toMatchObject({ status: 400, body: { code: 'idempotency_key_missing' } });
    expect(await countHolds()).toBe(holds);
  });

  test('finds the same reservation, bare or quoted, however the request is spelled', async () => {
    const first = await post(
      {
        lotId: 'main',
        startsAt: `${YEAR}-05-17T07:30:00Z`,
        endsAt: `${YEAR}-05-17T10:30:00Z`,
        plate: 'KA01AB1234',
        driver: { phone: '+4915123456789', email: 'driver@example.com' },
        payment: { method: 'card', token: 'pm_card_visa' },
      },
      'spelled',
    );
    const second = await post(
      {
        payment: { token: ' pm_card_visa ', method: 'Card' },
        driver: { email: 'Driver@Example.com ', phone: '0151 2345 6789' },
        plate: 'ka-01 ab 1234',
        endsAt: `${YEAR}-05-17 12:30`,
        startsAt: `${YEAR}-05-17 9:30`,
        lotId: 'MAIN',
      },
      '"spelled"',
    );

    expect(first.status).toBe(202);
    expect(second.body).toEqual(first.body);
  });

  test('is refused with another body, which holds no spot', async () => {
    const request = app.bookingRequest();
    await post(request, 'reused');
    const holds = await countHolds();

    for (const change of [{ plate: 'OTHER1' }, { payment: { method: 'checkout' } }]) {
      expect(await post({ ...request, ...change }, 'reused')).toMatchObject({
        status: 422,
        body: { code: 'idempotency_key_reused' },
      });
    }
    expect(await countHolds()).toBe(holds);
  });

  test('belongs to its caller', async () => {
    const request = app.bookingRequest();

    const [ours, theirs] = [
      await post(request, 'common'),
      await post(request, 'common', await app.newUser('app')),
    ];

    expect([ours.status, theirs.status]).toEqual([202, 202]);
    expect(theirs.body.id).not.toBe(ours.body.id);
  });

  test('is not used up by a refusal', async () => {
    await post(app.bookingRequest({ hours: -1 }), 'corrected');

    expect(await post(app.bookingRequest(), 'corrected')).toMatchObject({ status: 202 });
  });

  test('repeats a decline as 402, without trying the card again', async () => {
    const request = app.bookingRequest({ payment: { method: 'card', token: 'pm_card_chargeDeclined' } });
    const { id } = (await post(request, 'declined')).body;
    await expect(tryCharge(app.service, id)).rejects.toMatchObject({ details: ['card_declined'] });
    await createActivities(app.service).cancelUnlessConfirmed(id, 'card_declined');

    const reply = await post(request, 'declined');

    expect(reply).toMatchObject({ status: 402, body: { code: 'card_declined', reservationId: id } });
    expect((await app.sandbox.books({ reservationId: id })).confirms).toHaveLength(1);
  });

  test('gives the reservation as it now stands, even once the lot is full and the stay is past', async () => {
    await app.putLot('single', { spots: 1 });
    const request = app.bookingRequest({ lotId: 'single' });
    const { id } = (await post(request, 'later')).body;
    await tryCharge(app.service, id);
    await createActivities(app.service).confirmReservation(id);
    app.advanceClock(11 * DAY_MS);

    expect(await post(request, 'later')).toMatchObject({ status: 201, body: { id, status: 'COMPLETED' } });
  });
});
