import { createHmac } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readStripeNotice } from '../../src/providers/stripe/notices.js';

const SECRETS = ['whsec_new', 'whsec_old'];

function sign(body: string, secret = 'whsec_old', ageSeconds = 0) {
  const at = Math.floor(Date.now() / 1000) - ageSeconds;
  return `t=${at},v1=${createHmac('sha256', secret).update(`${at}.${body}`).digest('hex')}`;
}

function read(event: unknown) {
  const body = JSON.stringify(event);
  return readStripeNotice(Buffer.from(body), sign(body), SECRETS);
}

test('reads an event signed with any of the secrets', () => {
  const object = { id: 'pi_1', metadata: { attemptId: 'a1', reservationId: 'r1' } };
  expect(read({ id: 'evt_1', type: 'payment_intent.succeeded', livemode: true, data: { object } })).toEqual({
    messageId: 'evt_1',
    type: 'payment_intent.succeeded',
    topic: 'payment',
    claimsPaid: true,
    livemode: true,
    objectId: 'pi_1',
    intentId: 'pi_1',
    attemptId: 'a1',
    reservationId: 'r1',
  });
});

test.each([
  ['checkout.session.completed', 'paid', 'payment', true],
  ['checkout.session.completed', 'unpaid', 'payment', false],
  ['refund.failed', undefined, 'refund', false],
  ['charge.dispute.closed', undefined, 'dispute', false],
  ['customer.created', 'paid', null, false],
])('%s (%s) is about %s', (type, status, topic, claimsPaid) => {
  const object = { id: 'x_1', payment_intent: 'pi_1', payment_status: status };
  expect(read({ id: 'evt_1', type, data: { object } })).toMatchObject({
    topic,
    claimsPaid,
    intentId: 'pi_1',
  });
});

test.each([
  ['missing', undefined],
  ['malformed', 'nonsense'],
  ['made with another secret', sign('{}', 'whsec_other')],
  ['for another body', sign('{ }')],
  ['stale', sign('{}', 'whsec_old', 600)],
])('refuses a signature that is %s', (_name, signature) => {
  expect(readStripeNotice(Buffer.from('{}'), signature, SECRETS)).toBeNull();
});

test('an empty secret signs nothing', () => {
  expect(readStripeNotice(Buffer.from('{}'), sign('{}', ''), [''])).toBeNull();
});

test('any signed body gives a notice with a message id', () => {
  const events = fc.record({ id: fc.jsonValue(), type: fc.jsonValue(), data: fc.jsonValue() });
  fc.assert(
    fc.property(fc.oneof(fc.jsonValue(), events), (event) => {
      expect(read(event)?.messageId).toMatch(/./);
    }),
    { seed: 1 },
  );
  expect(readStripeNotice(Buffer.from('{'), sign('{'), SECRETS)).toMatchObject({ topic: null });
});
