import nodemailer from 'nodemailer';
import twilio from 'twilio';
import { describe, expect, test } from 'vitest';
import { openReceiver, openSandbox, TWILIO_TOKEN } from './harness.js';

const TEXT = { from: '+15005550006', to: '+919876543210', body: 'Spot A1 is yours' };
const MAIL = {
  from: 'lot@example.com',
  to: 'driver@example.com',
  subject: 'Café lot',
  text: '€20.00 refunded',
};

function twilioAt(url: string, token = TWILIO_TOKEN) {
  const client = twilio('AC0123', token);
  client.api.baseUrl = url;
  return client.messages;
}

describe('an SMS', () => {
  test('is sent as often as it is asked for, and listed by recipient, newest first', async () => {
    const { url, control } = await openSandbox();
    const messages = twilioAt(url);
    const sent = [await messages.create(TEXT), await messages.create(TEXT), await messages.create(TEXT)];
    await messages.create({ ...TEXT, to: '+919876543211' });

    const listed = await messages.list({ to: TEXT.to, pageSize: 2 });

    expect(listed.map(({ sid }) => sid)).toEqual(sent.map(({ sid }) => sid).reverse());
    const booked = { channel: 'sms', to: TEXT.to, body: TEXT.body };
    expect((await control.books({ to: TEXT.to })).messages).toMatchObject([booked, booked, booked]);
  });

  test("reports its delivery under a signature that Twilio's SDK accepts", async () => {
    const { url } = await openSandbox();
    const receiver = await openReceiver();
    const statusCallback = `${receiver.url}?message=m1`;
    const { sid } = await twilioAt(url).create({ ...TEXT, statusCallback });

    await expect.poll(() => receiver.posts).toHaveLength(1);
    const form = Object.fromEntries(new URLSearchParams(receiver.posts[0]?.body));
    const signature = String(receiver.posts[0]?.headers['x-twilio-signature']);
    expect(form).toMatchObject({ MessageSid: sid, MessageStatus: 'delivered' });
    expect(twilio.validateRequest(TWILIO_TOKEN, signature, statusCallback, form)).toBe(true);
  });

  test.each([
    ['', 1],
    ['#rc=2&rp=all', 3],
  ])('repeats a refused callback only as its URL asks (%s)', async (fragment, posts) => {
    const { url, control } = await openSandbox();
    const receiver = await openReceiver();
    receiver.status = 500;
    await twilioAt(url).create({ ...TEXT, statusCallback: receiver.url + fragment });

    await expect.poll(() => control.counts()).toMatchObject({ pendingWebhooks: 0 });
    expect(receiver.posts).toHaveLength(posts);
  });

  test('is not sent with a wrong token, to a refused number, or in an outage', async () => {
    const { url, control } = await openSandbox();
    await control.setFaults({ refusedRecipients: ['+919876543211'], next: ['NOTIFICATION_FAILURE'] });

    await expect(twilioAt(url, 'wrong').create(TEXT)).rejects.toMatchObject({ status: 401 });
    await expect(twilioAt(url).create({ ...TEXT, to: '+919876543211' })).rejects.toMatchObject({
      code: 21211,
    });
    await expect(twilioAt(url).create(TEXT)).rejects.toMatchObject({ status: 503 });
    expect((await control.counts()).messages).toBe(0);
  });

  test('hit by SEND_THEN_TIMEOUT is sent, and its sender is never told', async () => {
    const { url, control } = await openSandbox({ hangMs: 10 });
    await control.failNext('SEND_THEN_TIMEOUT');
    await expect(twilioAt(url).create(TEXT)).rejects.toThrow('socket hang up');
    await expect.poll(() => control.counts()).toMatchObject({ messages: 1 });
  });
});

describe('a mail', () => {
  test('is booked, decoded, with its subject and Message-ID', async () => {
    const { smtpUrl, control } = await openSandbox();
    await nodemailer.createTransport(smtpUrl).sendMail({ ...MAIL, messageId: '<m1@example.com>' });

    const [mail] = (await control.books()).messages;
    expect(mail).toMatchObject({
      channel: 'email',
      to: MAIL.to,
      subject: 'Café lot',
      messageId: '<m1@example.com>',
    });
    expect(mail?.body.trim()).toBe(MAIL.text);
  });

  test('is refused for good or for now, while SMS is spared', async () => {
    const { url, smtpUrl, control } = await openSandbox();
    const mailer = nodemailer.createTransport(smtpUrl);
    const refusedRecipients = ['gone@example.com'];
    await control.setFaults({ rates: { NOTIFICATION_FAILURE: 1 }, channels: ['email'], refusedRecipients });

    await expect(mailer.sendMail({ ...MAIL, to: 'gone@example.com' })).rejects.toMatchObject({
      responseCode: 550,
    });
    await expect(mailer.sendMail(MAIL)).rejects.toMatchObject({ responseCode: 451 });
    await twilioAt(url).create(TEXT);
    expect((await control.books()).messages).toMatchObject([{ channel: 'sms' }]);
  });

  test('hit by SEND_THEN_TIMEOUT is sent, and the connection ends without a reply', async () => {
    const { smtpUrl, control } = await openSandbox({ hangMs: 10 });
    await control.failNext('SEND_THEN_TIMEOUT');
    await expect(nodemailer.createTransport(smtpUrl).sendMail(MAIL)).rejects.toMatchObject({
      code: 'ECONNECTION',
    });
    expect((await control.counts()).messages).toBe(1);
  });
});
