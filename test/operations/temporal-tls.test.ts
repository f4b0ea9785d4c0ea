import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startTestApp } from '../support/app.js';
import { startDevServer } from '../support/engines.js';
import { SERVER_NAME, startTlsProxy } from './tls-proxy.js';

const API_KEY = 'the-right-api-key';
let temporal: Awaited<ReturnType<typeof startDevServer>>;
let proxy: Awaited<ReturnType<typeof startTlsProxy>>;

beforeAll(async () => {
  temporal = await startDevServer();
  proxy = await startTlsProxy(temporal.address, API_KEY);
});

afterAll(async () => {
  proxy.close();
  await temporal.stop();
});

async function startBehindProxy(settings: Record<string, string>) {
  const trust = {
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: proxy.pathOf('ca.pem'),
    TEMPORAL_TLS_SERVER_NAME: SERVER_NAME,
  };
  const app = await startTestApp({ temporal: proxy, settings: { ...trust, ...settings } });
  onTestFinished(() => app.stop());
  return app;
}

test.each([
  ['an API key', () => ({ TEMPORAL_API_KEY: API_KEY })],
  [
    'a client certificate',
    () => ({
      TEMPORAL_TLS_CLIENT_CERT_PATH: proxy.pathOf('client.pem'),
      TEMPORAL_TLS_CLIENT_KEY_PATH: proxy.pathOf('client.key'),
    }),
  ],
])('starts, signals, lists and runs workflows over TLS with %s', async (_, credentials) => {
  const app = await startBehindProxy(credentials());

  const id = await app.reserveAsync({ payment: { method: 'external' } });
  await app.untilReservation(id, { execution: { status: 'SUSPENDED' } });
  await app.sweep();
  await app.postPayment(id);

  await app.untilReservation(id, { status: 'COMPLETED' });
  expect(proxy.refused).toEqual([]);
});

test.each([
  ['a wrong API key', { TEMPORAL_API_KEY: 'a-wrong-api-key' }],
  [
    'a server that is not the one named',
    { TEMPORAL_API_KEY: API_KEY, TEMPORAL_TLS_SERVER_NAME: 'other.test' },
  ],
])('with %s it says so, keeps the key out of the log, and loses no booking', async (_, settings) => {
  const app = await startBehindProxy(settings);
  const id = await app.reserveAsync();

  await expect.poll(() => app.logs.join()).toContain('cannot use Temporal');
  expect(app.logs.join()).not.toContain(settings.TEMPORAL_API_KEY);
  expect(await app.reservation(id)).toMatchObject({ status: 'HELD' });

  await app.restart({}, { TEMPORAL_API_KEY: API_KEY, TEMPORAL_TLS_SERVER_NAME: SERVER_NAME });
  await app.untilReservation(id, { status: 'COMPLETED' });
});
