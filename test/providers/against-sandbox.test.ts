import { randomUUID } from 'node:crypto';
import { beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { SmtpMailer } from '../../src/providers/smtp.js';
import { StripeGateway } from '../../src/providers/stripe/gateway.js';
import { readStripeNotice } from '../../src/providers/stripe/notices.js';
import { isSignedByTwilio, TwilioSms } from '../../src/providers/twilio.js';
import type { SandboxClient } from '../../src/sandbox/client.js';
import { openSandbox, RETURN_URL as returnUrl, TWILIO_TOKEN as authToken } from '../sandbox/harness.js';
import { failureOf, json, PATIENT_MS, scriptedServer } from './scripted-server.js';

let sandbox: Awaited<ReturnType<typeof openSandbox>>;
let control: SandboxClient;
let gateway: StripeGateway;

beforeEach(async () => {
  sandbox = await openSandbox();
  control = sandbox.control;
  gateway = new StripeGateway({ secretKey: 'sk_test_1', apiUrl: sandbox.url, timeoutMs: PATIENT_MS });
});

function newOrder(currency = 'INR') {
  return { attemptId: randomUUID(), reservationId: 'r1', amountMinor: 2_000, currency, returnUrl };
}

async function newIntent(token = 'pm_card_visa', currency?: string) {
  const order = newOrder(currency);
  const created = await gateway.createIntent({ ...order, token });
  expect(created.state).toBe('unconfirmed');
  return { ...order, intentId: created.gatewayId };
}

async function paidIntent() {
  const intent = await newIntent();
  await gateway.confirmIntent(intent);
  return intent;
}

describe('a card', () => {
  test.each([
    ['INR', 2_000],
    ['JPY', 2_000],
    ['ISK', 200_000],
  ])('is charged once in %s, however often it is confirmed', async (currency, amount) => {
    const intent = await newIntent('pm_card_visa', currency);
    const paid = { state: 'paid', amountMinor: 2_000, currency };
    expect(await gateway.confirmIntent(intent)).toMatchObject(paid);
    expect(await gateway.confirmIntent(intent)).toMatchObject(paid);
    await control.forgetKeys();
    expect(await gateway.confirmIntent(intent)).toMatchObject(paid);
    expect(await gateway.voidPayment(intent.intentId)).toMatchObject(paid);
    expect((await control.books()).charges).toMatchObject([{ reservationId: 'r1', amount }]);
  });

  test('that is declined gives an answer, and can be voided twice', async () => {
    const intent = await newIntent('pm_card_chargeDeclined');
    expect(await gateway.confirmIntent(intent)).toMatchObject({ state: 'declined' });
    expect(await gateway.voidPayment(intent.intentId)).toMatchObject({ state: 'void' });
    expect(await gateway.voidPayment(intent.intentId)).toMatchObject({ state: 'void' });
    expect(await gateway.confirmIntent(intent)).toMatchObject({ state: 'void' });
  });

  test('that the gateway does not know is a rejection', async () => {
    await expect(newIntent('pm_unknown')).rejects.toMatchObject({ name: 'ProviderRejection' });
  });

  test('that needs 3-D Secure is paid once the payer has been to its page', async () => {
    const intent = await newIntent('pm_card_threeDSecure2Required');
    const { state, payerUrl } = await gateway.confirmIntent(intent);
    expect(state).toBe('needs_payer');
    await control.pay(payerUrl ?? '');
    expect(await gateway.confirmIntent(intent)).toMatchObject({ state: 'paid', payerUrl: null });
  });

  test('that was charged without an answer is found paid', async () => {
    const intent = await newIntent();
    await control.failNext('CHARGE_THEN_TIMEOUT');
    const lost = failureOf(gateway.confirmIntent(intent));
    await expect.poll(async () => (await gateway.fetchPayment(intent.intentId)).state).toBe('paid');
    expect(await gateway.confirmIntent(intent)).toMatchObject({ state: 'paid' });
    expect((await control.counts()).charges).toBe(1);

    await sandbox.close();
    expect(await lost).toMatchObject({ name: 'ProviderOutage' });
  });

  test('that is still being charged is in flight', async () => {
    const intent = await newIntent();
    await control.setFaults({ next: ['SLOW'], slowMs: 600_000 });
    void failureOf(gateway.confirmIntent(intent));
    await expect.poll(async () => (await control.counts()).inFlight).toBe(1);
    await expect(gateway.confirmIntent(intent)).rejects.toMatchObject({ kind: 'in_flight' });
  });

  test('that is stuck on a stored 500 can be voided', async () => {
    const intent = await newIntent();
    await control.failNext('STORED_500');
    await expect(gateway.confirmIntent(intent)).rejects.toMatchObject({ kind: 'unavailable' });
    await expect(gateway.confirmIntent(intent)).rejects.toMatchObject({ kind: 'replayed' });
    expect(await gateway.voidPayment(intent.intentId)).toMatchObject({ state: 'void' });
  });
});

describe('a checkout', () => {
  const order = { ...newOrder(), description: 'Parking' };

  test('opens once, outlives a failed try, and is announced when paid', async () => {
    const receiver = await scriptedServer(...Array.from({ length: 20 }, () => json(200, {})));
    await control.setWebhookTargets([{ url: receiver.url, secret: 'whsec_1' }]);
    const { gatewayId, payerUrl } = await gateway.openCheckout(order);
    await control.pay(payerUrl ?? '', 'decline');
    expect(await gateway.openCheckout(order)).toMatchObject({ gatewayId, payerUrl, state: 'needs_payer' });

    await control.pay(payerUrl ?? '');
    const { charges } = await control.books();
    const intentId = charges[0]?.intentId;
    expect(await gateway.voidPayment(gatewayId)).toMatchObject({
      state: 'paid',
      amountMinor: 2_000,
      intentId,
    });

    const claims = () =>
      receiver.requests
        .map(({ body, headers }) =>
          readStripeNotice(Buffer.from(body), String(headers['stripe-signature']), ['whsec_1']),
        )
        .filter((notice) => notice?.claimsPaid);
    const claim = { topic: 'payment', intentId, attemptId: order.attemptId, reservationId: 'r1' };
    await expect.poll(claims).toMatchObject([claim, claim]);
  });

  test('opens again when the amount due has changed', async () => {
    await gateway.openCheckout(order);
    expect(await gateway.openCheckout({ ...order, amountMinor: 900 })).toMatchObject({ amountMinor: 900 });
  });

  test('takes no money once it is void', async () => {
    const { gatewayId, payerUrl } = await gateway.openCheckout(order);
    expect(await gateway.voidPayment(gatewayId)).toMatchObject({ state: 'void', payerUrl: null });
    await control.pay(payerUrl ?? '');
    expect(await gateway.voidPayment(gatewayId)).toMatchObject({ state: 'void' });
    expect((await control.counts()).charges).toBe(0);
  });
});

describe('after the sale', () => {
  const part = { refundId: 'f1', idempotencyKey: 'f1', amountMinor: 500 };

  test('a repeated refund pays once, and is told apart from one made in the dashboard', async () => {
    const intent = await paidIntent();
    const { gatewayId } = await gateway.createRefund({ ...intent, ...part });
    await control.setRefundStatus(gatewayId, 'failed');
    expect(await gateway.createRefund({ ...intent, ...part })).toMatchObject({ gatewayId, state: 'failed' });
    await control.refundInDashboard(intent.intentId, 300);

    const refunds = [
      { refundId: null, amountMinor: 300, state: 'succeeded', intentId: intent.intentId },
      { refundId: 'f1', amountMinor: 500, state: 'failed', intentId: intent.intentId },
    ];
    expect(await gateway.listRefunds(intent.intentId)).toMatchObject(refunds);
    expect(await gateway.refundsPage({ since: new Date(0) })).toMatchObject({ items: refunds, next: null });
  });

  test('a refund of too much, or of a disputed payment, is a rejection', async () => {
    const intent = await paidIntent();
    const rejection = { name: 'ProviderRejection' };
    const tooMuch = { ...intent, ...part, idempotencyKey: 'f2', amountMinor: 2_001 };
    await expect(gateway.createRefund(tooMuch)).rejects.toMatchObject(rejection);

    await control.openDispute(intent.intentId);
    expect(await gateway.listDisputes(intent.intentId)).toMatchObject([
      { state: 'open', amountMinor: 2_000 },
    ]);
    await expect(gateway.createRefund({ ...intent, ...part })).rejects.toMatchObject(rejection);
    expect(await gateway.disputesPage({ since: new Date(0) })).toMatchObject({
      items: [{ intentId: intent.intentId, state: 'open', amountMinor: 2_000, currency: 'INR' }],
      next: null,
    });
  });

  test('the audit pages through every charge since a date', async () => {
    const { intentId } = await paidIntent();
    for (let i = 0; i < 100; i++) await control.plantCharge({ amount: 100, currency: 'inr' });

    const first = await gateway.chargesPage({ since: new Date(0) });
    expect(first.items).toHaveLength(100);
    expect(await gateway.chargesPage({ since: new Date(0), after: first.next ?? '' })).toMatchObject({
      items: [{ intentId, reservationId: 'r1', amountMinor: 2_000, currency: 'INR' }],
      next: null,
    });
    const tomorrow = new Date(Date.now() + 86_400_000);
    expect(await gateway.chargesPage({ since: tomorrow })).toEqual({ items: [], next: null });
  });
});

describe('a message', () => {
  const sms = { id: 'r1:confirmed', to: '+12025550123', body: 'Booked.', mayHaveBeenSent: false };

  async function twilioAccount() {
    const receiver = await scriptedServer(json(200, {}), json(200, {}));
    const options = { accountSid: 'AC1', authToken, from: '+12025550100', apiUrl: sandbox.url };
    const newProcess = () =>
      new TwilioSms({
        ...options,
        timeoutMs: PATIENT_MS,
        statusCallbackUrl: `${receiver.url}/webhooks/twilio`,
      });
    return { receiver, newProcess };
  }

  test('handed over three times is one SMS, with a signed callback', async () => {
    const { receiver, newProcess } = await twilioAccount();
    const twilio = newProcess();
    const [first, second] = await Promise.all([twilio.send(sms), twilio.send(sms)]);
    expect([second, await twilio.send(sms)]).toEqual([first, first]);
    expect((await control.counts()).messages).toBe(1);

    await expect.poll(() => receiver.requests).toHaveLength(1);
    const url = `${receiver.url}/webhooks/twilio?messageId=r1%3Aconfirmed`;
    const signature = String(receiver.requests[0]?.headers['x-twilio-signature']);
    expect(isSignedByTwilio({ authToken, signature, url, params: receiver.form(0) })).toBe(true);
  });

  test('sent before a timeout is found by the next process, which tells it from one with the same text', async () => {
    const { newProcess } = await twilioAccount();
    await control.failNext('SEND_THEN_TIMEOUT');
    const lost = failureOf(newProcess().send(sms));
    await expect.poll(async () => (await control.counts()).messages).toBe(1);

    const { providerId } = await newProcess().send({ ...sms, mayHaveBeenSent: true });
    expect((await control.books()).messages).toMatchObject([{ id: providerId }]);
    await newProcess().send({ ...sms, id: 'r2:confirmed', mayHaveBeenSent: true });
    expect((await control.counts()).messages).toBe(2);

    await sandbox.close();
    expect(await lost).toMatchObject({ name: 'ProviderOutage' });
  });

  test('that failed is sent by the next try', async () => {
    const twilio = (await twilioAccount()).newProcess();
    await control.failNext('NOTIFICATION_FAILURE');
    await expect(twilio.send(sms)).rejects.toMatchObject({ kind: 'unavailable' });
    await twilio.send(sms);
    expect((await control.counts()).messages).toBe(1);
  });

  test('by mail goes out after an outage and after a refused address', async () => {
    const mailer = new SmtpMailer({ url: sandbox.smtpUrl, from: 'lot@example.com', timeoutMs: PATIENT_MS });
    onTestFinished(() => {
      mailer.close();
    });
    const mail = { id: 't1', to: 'manager@example.com', subject: 'Approve', body: 'Please.' };
    await control.failNext('NOTIFICATION_FAILURE');
    await expect(mailer.send(mail)).rejects.toMatchObject({ kind: 'unavailable' });
    await control.setFaults({ refusedRecipients: ['gone@example.com'] });
    await expect(mailer.send({ ...mail, to: 'gone@example.com' })).rejects.toMatchObject({ code: '550' });

    const { providerId } = await mailer.send(mail);
    expect((await control.books()).messages).toMatchObject([{ to: mail.to, messageId: providerId }]);
  });
});
