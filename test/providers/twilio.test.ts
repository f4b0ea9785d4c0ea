import { createHmac } from 'node:crypto';
import { inspect } from 'node:util';
import { expect, test, vi } from 'vitest';
import { isSignedByTwilio, TwilioSms } from '../../src/providers/twilio.js';
import { drip, failureOf, json, PATIENT_MS, type Reply, scriptedServer } from './scripted-server.js';

const sms = { id: 'r1:confirmed', to: '+12025550123', body: 'Booked.', mayHaveBeenSent: false };
const statusCallbackUrl = 'http://127.0.0.1/webhooks/twilio';
const accepted = json(201, { sid: 'SM1' });

async function twilioAnswering(replies: Reply[], overrides = {}) {
  const server = await scriptedServer(...replies);
  const account = { accountSid: 'AC1', authToken: 'private', from: '+12025550100' };
  const options = { ...account, statusCallbackUrl, apiUrl: server.url, timeoutMs: PATIENT_MS, ...overrides };
  return { ...server, twilio: new TwilioSms(options) };
}

test('sends the text with a reference and a callback that names the message', async () => {
  const { twilio, form } = await twilioAnswering([accepted]);
  expect(await twilio.send(sms)).toEqual({ providerId: 'SM1' });
  expect(form(0)).toMatchObject({
    To: sms.to,
    From: '+12025550100',
    StatusCallback: `${statusCallbackUrl}?messageId=r1%3Aconfirmed`,
  });
  expect(form(0).Body).toMatch(/^Booked\. \(ref [0-9a-f]{8}\)$/);
});

test('sends through a messaging service', async () => {
  const from = `MG${'a'.repeat(32)}`;
  const { twilio, form } = await twilioAnswering([accepted], { from });
  await twilio.send(sms);
  expect(form(0).MessagingServiceSid).toBe(from);
  expect(form(0)).not.toHaveProperty('From');
});

test('does not resend while it cannot ask what was sent', async () => {
  const { twilio, requests } = await twilioAnswering([json(500, {}), json(503, {})]);
  await expect(twilio.send(sms)).rejects.toMatchObject({ kind: 'unavailable' });
  await expect(twilio.send(sms)).rejects.toMatchObject({ kind: 'unavailable' });
  expect(requests.map(({ line }) => line.split(' ')[0])).toEqual(['POST', 'GET']);
});

test.each([
  [400, 21211, { name: 'ProviderRejection', code: '21211' }],
  [400, 21610, { name: 'ProviderRejection', code: '21610' }],
  [400, 21606, { kind: 'unavailable' }],
  [400, 21408, { name: 'ProviderRejection', code: '21408' }],
  [401, 20003, { kind: 'unavailable' }],
  [404, 20404, { kind: 'unavailable' }],
  [429, 20429, { kind: 'rate_limited' }],
  [400, 21611, { kind: 'rate_limited' }],
])('a %i with error %i gives %o, without the number', async (status, code, expected) => {
  const { twilio, requests } = await twilioAnswering([json(status, { status, code, message: sms.to })]);
  const failure = await failureOf(twilio.send(sms));
  expect(failure).toMatchObject(expected);
  expect(inspect(failure)).not.toMatch(/2025550123|private/);
  expect(requests).toHaveLength(1);
});

test('an answer that never ends is a timeout, and does not block the message for ever', async () => {
  const { twilio, requests } = await twilioAnswering([drip], { timeoutMs: 300 });
  await expect(twilio.send(sms)).rejects.toMatchObject({ kind: 'timeout' });
  await vi.waitFor(async () => {
    await failureOf(twilio.send(sms));
    expect(requests.map(({ line }) => line.split(' ')[0])).toContain('GET');
  }, PATIENT_MS);
});

test('accepts only a callback signed over its own URL and form', () => {
  const url = `${statusCallbackUrl}?messageId=r1%3Aconfirmed`;
  const signature = createHmac('sha1', 'private')
    .update(`${url}MessageSidSM1MessageStatussent`)
    .digest('base64');
  const callback = {
    authToken: 'private',
    signature,
    url,
    params: { MessageStatus: 'sent', MessageSid: 'SM1' },
  };

  expect(isSignedByTwilio(callback)).toBe(true);
  for (const change of [
    { signature: undefined },
    { authToken: 'other' },
    { url: `${url}2` },
    { url: 'not a url' },
    { params: { MessageStatus: 'failed', MessageSid: 'SM1' } },
  ]) {
    expect(isSignedByTwilio({ ...callback, ...change })).toBe(false);
  }
});
