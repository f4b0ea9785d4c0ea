import { createHmac } from 'node:crypto';
import { expect, test } from 'vitest';
import { isSignedEvent, WebhookSender } from '../../src/providers/standard-webhooks.js';
import { drip, json, PATIENT_MS, scriptedServer, silence } from './scripted-server.js';

const secretOf = (key: string) => `whsec_${btoa(key.repeat(32))}`;
const secrets = [secretOf('a'), secretOf('b')];
const sender = new WebhookSender({ secrets, timeoutMs: PATIENT_MS });
const event = { id: 'r1:reservation.confirmed', body: '{"price":"₹150"}' };

function headersFor(body: string, key: string, ageSeconds = 0) {
  const at = String(Math.floor(Date.now() / 1000) - ageSeconds);
  const signature = createHmac('sha256', key.repeat(32)).update(`m1.${at}.${body}`).digest('base64');
  return { 'webhook-id': 'm1', 'webhook-timestamp': at, 'webhook-signature': `v1,${signature}` };
}

test('accepts a body signed with any of the secrets, JSON or not', () => {
  expect(isSignedEvent(Buffer.from('{'), headersFor('{', 'b'), secrets)).toBe(true);
});

test.each([
  ['no headers', {}],
  ['another secret', headersFor('{}', 'c')],
  ['another body', headersFor('{ }', 'a')],
  ['another id', { ...headersFor('{}', 'a'), 'webhook-id': 'm2' }],
  ['a short signature', { ...headersFor('{}', 'a'), 'webhook-signature': 'v1,' }],
  ['an old timestamp', headersFor('{}', 'a', 900)],
  ['a future timestamp', headersFor('{}', 'a', -900)],
])('refuses an event with %s', (_name, headers) => {
  expect(isSignedEvent(Buffer.from('{}'), headers, secrets)).toBe(false);
});

test('signs with every secret, under a legal id that is the same on every try', async () => {
  const { url, requests } = await scriptedServer(json(200, {}), json(202, {}), json(200, {}));
  await sender.send({ ...event, url });
  expect(await sender.send({ ...event, url })).toEqual({ status: 202 });
  await sender.send({ ...event, url, id: 'r1.reservation:confirmed' });

  const [first, second, other] = requests.map(({ headers }) => headers['webhook-id']);
  expect(first).toMatch(/^\w+$/);
  expect([second === first, other === first]).toEqual([true, false]);
  for (const { body, headers } of requests) {
    expect(secrets.map((secret) => isSignedEvent(Buffer.from(body), headers, [secret]))).toEqual([
      true,
      true,
    ]);
  }
});

test.each([
  [307, { kind: 'unavailable' }],
  [401, { kind: 'unavailable' }],
  [500, { kind: 'unavailable' }],
  [429, { kind: 'rate_limited', retryAfterMs: 3_000 }],
  [410, { name: 'ProviderRejection' }],
])('a %i gives %o and no second request', async (status, expected) => {
  const { url, requests } = await scriptedServer(
    json(status, {}, { location: '/moved', 'retry-after': '3' }),
  );
  const sending = sender.send({ ...event, url });
  await expect(sending).rejects.toMatchObject(expected);
  await expect(sending).rejects.toThrow(String(status));
  expect(requests).toHaveLength(1);
});

test('a 200 is a delivery even if its body never ends', async () => {
  const { url } = await scriptedServer(drip);
  expect(await sender.send({ ...event, url })).toEqual({ status: 200 });
});

test('a silent endpoint is a timeout', async () => {
  const { url } = await scriptedServer(silence);
  const impatient = new WebhookSender({ secrets, timeoutMs: 100 });
  await expect(impatient.send({ ...event, url })).rejects.toMatchObject({ kind: 'timeout' });
});

test('a refused connection is an outage that does not quote the URL', async () => {
  const { url, stop } = await scriptedServer();
  stop();
  await expect(sender.send({ ...event, url: `${url}/private` })).rejects.toMatchObject({
    kind: 'unavailable',
    message: 'The endpoint gave no usable answer (ECONNREFUSED)',
  });
});
