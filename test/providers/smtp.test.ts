import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { inspect } from 'node:util';
import PostalMime, { type Email } from 'postal-mime';
import { SMTPServer, type SMTPServerOptions } from 'smtp-server';
import { expect, onTestFinished, test } from 'vitest';
import { SmtpMailer } from '../../src/providers/smtp.js';
import { failureOf, PATIENT_MS } from './scripted-server.js';

const mail = { id: 't1:approval', to: 'manager@example.com', subject: 'Refund of ₹150', body: '<b>Hi</b>' };

async function mailServer(hooks: SMTPServerOptions = {}, timeoutMs = PATIENT_MS) {
  const inbox: (Email & { recipients: string[]; connection: string })[] = [];
  const server = new SMTPServer({
    disabledCommands: ['STARTTLS'],
    authOptional: true,
    disableReverseLookup: true,
    closeTimeout: 1,
    onData(stream, session, done) {
      const recipients = session.envelope.rcptTo.map(({ address }) => address);
      void text(stream).then(async (raw) => {
        inbox.push({ ...(await PostalMime.parse(raw)), recipients, connection: session.id });
        done();
      });
    },
    ...hooks,
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `smtp://127.0.0.1:${(server.server.address() as AddressInfo).port}`;
  const mailer = new SmtpMailer({ url, from: 'Parking <parking@example.com>', timeoutMs });
  onTestFinished(() => {
    mailer.close();
    server.close();
  });
  return { mailer, inbox };
}

function refusing(hook: 'onMailFrom' | 'onRcptTo' | 'onData', responseCode: number, words: string) {
  const refusal = Object.assign(new Error(`${words} <${mail.to}>`), { responseCode });
  return {
    [hook]: (subject: { resume?: () => void }, _session: unknown, done: (error: Error) => void) => {
      subject.resume?.();
      done(refusal);
    },
  } as SMTPServerOptions;
}

test('sends plain text on one connection, with a Message-ID that follows the id', async () => {
  const { mailer, inbox } = await mailServer();
  const { providerId } = await mailer.send(mail);
  await mailer.send(mail);
  await mailer.send({ ...mail, id: 'other' });

  expect(inbox[0]).toMatchObject({ subject: mail.subject, text: '<b>Hi</b>\n', recipients: [mail.to] });
  expect(inbox[0]?.html).toBeUndefined();
  expect(inbox.map(({ messageId }) => messageId === providerId)).toEqual([true, true, false]);
  expect(new Set(inbox.map(({ connection }) => connection)).size).toBe(1);
});

test('line breaks in the subject or body add no header and no recipient', async () => {
  const { mailer, inbox } = await mailServer();
  const words = 'Hello\r\nCc: other@example.com\r\n.\r\nThe end';
  await mailer.send({ ...mail, subject: words, body: words });

  expect(inbox).toMatchObject([{ recipients: [mail.to] }]);
  expect(inbox[0]?.cc).toBeUndefined();
  expect(inbox[0]?.text).toContain('The end');
});

test.each([
  'a@example.com, b@example.com',
  'a@example.com\r\nCc: b',
  'a@example.com\n',
  'A <a@example.com>',
  '',
])('refuses the recipient %j', async (to) => {
  const { mailer, inbox } = await mailServer();
  await expect(mailer.send({ ...mail, to })).rejects.toMatchObject({ code: 'invalid_address' });
  expect(inbox).toEqual([]);
});

test.each([
  ['onRcptTo', 550, '5.1.1 No such user', 'ProviderRejection'],
  ['onData', 554, 'Content refused', 'ProviderRejection'],
  ['onRcptTo', 450, 'Try later', 'ProviderOutage'],
  ['onData', 451, 'Try later', 'ProviderOutage'],
  ['onRcptTo', 554, '5.7.1 Access denied', 'ProviderOutage'],
  ['onRcptTo', 550, 'Relay not permitted', 'ProviderOutage'],
  ['onRcptTo', 530, 'Sign in first', 'ProviderOutage'],
  ['onMailFrom', 550, 'Unknown sender', 'ProviderOutage'],
] as const)('%s answering %i %s is a %s, without the address', async (hook, status, words, name) => {
  const { mailer } = await mailServer(refusing(hook, status, words));
  const failure = await failureOf(mailer.send(mail));
  expect(failure.name).toBe(name);
  expect(failure.message).toContain(String(status));
  expect(inspect(failure)).not.toContain(mail.to);
});

test('a server that never answers the message is a timeout', async () => {
  const { mailer } = await mailServer({ onData: (stream) => void stream.resume() }, 500);
  await expect(mailer.send(mail)).rejects.toMatchObject({ kind: 'timeout' });
});
