import { once } from 'node:events';
import { request } from 'node:http';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { MAX_BODY_BYTES, MAX_NESTING } from '../../src/app/http/endpoint.js';
import { ApiClient } from '../../src/app/local/api-client.js';
import { newSandboxSettings } from '../../src/app/local/dev-settings.js';
import { DAY_MS, MINUTE_MS, SECOND_MS } from '../../src/domain/clock.js';
import { MAX_SPOTS } from '../../src/domain/lots/save-lot.js';
import { MAX_STAY_DAYS } from '../../src/domain/lots/stay.js';
import { MAX_PAGE_SIZE } from '../../src/domain/page.js';
import { startTestApp, type TestApp } from '../support/app.js';
import { startDevServer } from '../support/engines.js';

let temporal: Awaited<ReturnType<typeof startDevServer>>;

beforeAll(async () => {
  temporal = await startDevServer();
});
afterAll(() => temporal.stop());

/** No worker runs, so every booking stays held. */
async function startApi(settings: Record<string, string>) {
  const app = await startTestApp({ temporal, settings, service: { role: 'api' } });
  onTestFinished(() => app.stop());
  return app;
}

const ASYNC = { Prefer: 'respond-async' };
const refusalOf = (field: string) => ({ status: 422, body: { errors: [{ field }] } });

describe('sizes', () => {
  let app: TestApp;
  beforeAll(async () => {
    app = await startTestApp({ temporal, service: { role: 'api' } });
  });
  afterAll(() => app.stop());

  test('takes a body of the largest size, and refuses one byte more', async () => {
    const post = (bytes: number) =>
      app.api.post('/v1/reservations', JSON.stringify(app.bookingRequest()).padEnd(bytes), ASYNC);

    expect(await post(MAX_BODY_BYTES)).toMatchObject({ status: 202 });
    expect(await post(MAX_BODY_BYTES + 1)).toMatchObject({ status: 413, body: { code: 'body_too_large' } });
  });

  test('refuses an empty body, and changes nothing', async () => {
    await app.api.put('/v1/ticket-policy', { onTimeout: 'reject' });

    expect(await app.api.put('/v1/ticket-policy', '')).toMatchObject(refusalOf('body'));
    expect((await app.api.get('/v1/ticket-policy')).body).toMatchObject({ onTimeout: 'reject' });
  });

  test('refuses a body that nests too deeply, however deep', async () => {
    const post = (levels: number) => {
      const nested = '['.repeat(levels - 1) + ']'.repeat(levels - 1);
      const body = JSON.stringify(app.bookingRequest()).replace('{', `{"extra":${nested},`);
      return app.api.post('/v1/reservations', body, ASYNC);
    };

    expect(JSON.stringify((await post(MAX_NESTING)).body)).not.toContain('must not nest');
    for (const levels of [MAX_NESTING + 1, 30_000]) {
      expect(await post(levels)).toMatchObject({
        status: 422,
        body: { detail: expect.stringContaining('must not nest') },
      });
    }
  });

  test('takes the longest stay, and refuses a longer one', async () => {
    expect(await app.reserve({ hours: MAX_STAY_DAYS * 24 }, ASYNC)).toMatchObject({ status: 202 });
    expect(await app.reserve({ hours: MAX_STAY_DAYS * 24 + 1 }, ASYNC)).toMatchObject(refusalOf('endsAt'));
  });

  test('takes the largest lot, and refuses a larger one', async () => {
    expect((await app.putLot('huge', { spots: MAX_SPOTS })).status).toBeLessThan(300);
    expect(await app.putLot('huge', { spots: MAX_SPOTS + 1 })).toMatchObject(refusalOf('spots'));
  });

  test('serves the largest page, and refuses a larger one', async () => {
    expect(await app.api.get(`/v1/reservations?limit=${MAX_PAGE_SIZE}`)).toMatchObject({ status: 200 });
    expect(await app.api.get(`/v1/reservations?limit=${MAX_PAGE_SIZE + 1}`)).toMatchObject(
      refusalOf('limit'),
    );
  });
});

describe('rates', () => {
  const TOO_MANY = {
    status: 429,
    headers: { 'retry-after': expect.stringMatching(/^\d+$/) },
    body: { code: 'rate_limited' },
  };
  const read = (api: ApiClient, from?: string) =>
    api.send('GET', '/v1/gateway', undefined, from ? { 'X-Forwarded-For': from } : {});

  test('a key over its rate is told to wait, and other keys are not', async () => {
    const app = await startApi({ RATE_LIMIT_PER_KEY: '3' });
    const { api } = await app.newUser('app');

    for (let sent = 0; sent < 3; sent++) expect(await read(api)).toMatchObject({ status: 200 });

    expect(await read(api)).toMatchObject(TOO_MANY);
    expect(await read(app.api)).toMatchObject({ status: 200 });
  });

  test('an address that keeps failing gets no more tries, while its working key and good signatures pass', async () => {
    const app = await startApi({ RATE_LIMIT_FAILURES: '2' });
    const unused = await app.newUser('app');
    const stranger = new ApiClient(app.url, 'wrong');
    const badlySigned = () => app.api.postEvent(newSandboxSettings().EVENTS_WEBHOOK_SECRET!, {});

    expect(await read(stranger)).toMatchObject({ status: 401 });
    expect(await badlySigned()).toMatchObject({ status: 401 });

    expect(await read(stranger)).toMatchObject(TOO_MANY);
    expect(await read(stranger, '192.0.2.1'), 'an untrusted header changes nothing').toMatchObject(TOO_MANY);
    expect(await read(unused.api), 'a right guess looks like a wrong one').toMatchObject(TOO_MANY);
    expect(await badlySigned()).toMatchObject(TOO_MANY);
    expect(await read(app.api)).toMatchObject({ status: 200 });
    expect(await app.postPayment('unknown')).toMatchObject({ status: 200 });
  });

  test.each(['1', 'loopback'])(
    'with TRUST_PROXY=%s, failures count by the address that the proxy saw',
    async (proxy) => {
      const app = await startApi({ RATE_LIMIT_FAILURES: '1', TRUST_PROXY: proxy });
      const stranger = new ApiClient(app.url, 'wrong');

      expect(await read(stranger, '192.0.2.1')).toMatchObject({ status: 401 });

      expect(await read(stranger, '192.0.2.9, 192.0.2.1')).toMatchObject(TOO_MANY);
      expect(await read(stranger, '192.0.2.2')).toMatchObject({ status: 401 });
    },
  );
});

describe('overload', () => {
  const SHED = {
    status: 503,
    headers: { 'retry-after': expect.stringMatching(/^\d+$/) },
    body: { code: 'overloaded' },
  };

  test('sheds requests above the bound, stays healthy, and recovers when a caller hangs up', async () => {
    const app = await startApi({ MAX_REQUESTS_IN_FLIGHT: '1' });
    const headers = { Authorization: `Bearer ${app.api.key}`, Expect: '100-continue' };
    const unfinished = request(`${app.url}/v1/keys`, { method: 'POST', headers }).on(
      'error',
      () => undefined,
    );
    await once(unfinished, 'continue');

    expect(await app.reserve({}, ASYNC)).toMatchObject(SHED);
    expect(await app.api.get('/readyz')).toMatchObject({ status: 200 });
    expect(await app.api.get('/metrics')).toMatchObject({ status: 200 });

    unfinished.destroy();
    await expect
      .poll(() => app.api.get('/v1/reservations'))
      .toMatchObject({ status: 200, body: { data: [] } });
  });

  test.each([
    ['long', { MAX_BACKLOG: '10' }, SECOND_MS],
    ['old', {}, 6 * MINUTE_MS],
  ])('turns new bookings away while the backlog is too %s, but not repeats', async (_, settings, waitMs) => {
    const app = await startApi(settings);
    const request = app.bookingRequest();
    const repeat = () => app.api.post('/v1/reservations', request, { ...ASYNC, 'Idempotency-Key': 'first' });
    expect(await repeat()).toMatchObject({ status: 202 });
    for (let held = 1; held < 10; held++) await app.reserveAsync();
    app.advanceClock(waitMs);

    // Each on a day of its own: those that are taken before the next reading must not fill the lot.
    let day = 20;
    await expect.poll(() => app.reserve({ startsInMs: day++ * DAY_MS }, ASYNC)).toMatchObject(SHED);
    expect(await repeat()).toMatchObject({ status: 202 });

    await app.startAnother({ role: 'worker' });
    await expect.poll(async () => (await app.reserve({}, ASYNC)).status).toBeLessThan(300);
  });

  test('one stuck hold turns nobody away', async () => {
    const app = await startApi({});
    await app.reserveAsync();

    for (let readings = 0; readings < 5; readings++) {
      app.advanceClock(10 * MINUTE_MS);
      expect(await app.reserve({}, ASYNC)).toMatchObject({ status: 202 });
    }
  });
});
