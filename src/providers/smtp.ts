import type { Transporter } from 'nodemailer';
import { fieldOf, fingerprint, noAnswer, withDeadline } from './calls.js';
import { ProviderOutage, ProviderRejection } from './failures.js';

const PROVIDER = 'The mail server';
/** One bare address: nothing that could start a second recipient, a display name or a header. */
const ONE_ADDRESS = /^[^\s\p{Cc}@<>()[\],;:"\\]+@[^\s\p{Cc}@<>()[\],;:"\\]+$/u;
/** "Sign in first" and its kin, which a server may give in answer to any command. */
const SIGN_IN_REPLIES = [530, 534, 535, 538];

/** Sends plain-text mail over pooled connections. A repeated id is sent again, with the same Message-ID. */
export class SmtpMailer {
  private transport: Transporter | undefined;

  constructor(private readonly options: { url: string; from: string; timeoutMs: number }) {}

  async send({ id, to, subject, body }: Mail): Promise<{ providerId: string }> {
    if (!ONE_ADDRESS.test(to)) {
      throw new ProviderRejection('invalid_address', 'The recipient is not a single mail address');
    }
    const { from, timeoutMs } = this.options;
    const senderDomain = /@([a-z0-9.-]+)>?\s*$/i.exec(from)?.[1] ?? 'holdfast.invalid';
    const messageId = `<${fingerprint(id)}@${senderDomain}>`;
    try {
      const transport = await this.connect();
      await withDeadline(PROVIDER, timeoutMs, () =>
        transport.sendMail({
          from,
          to: { name: '', address: to },
          subject,
          text: body,
          messageId,
          headers: { 'Auto-Submitted': 'auto-generated' },
        }),
      );
      return { providerId: messageId };
    } catch (error) {
      throw failureOf(error);
    }
  }

  close(): void {
    this.transport?.close();
    this.transport = undefined;
  }

  /** Loaded on first use, so that start-up does not wait for it. */
  private async connect(): Promise<Transporter> {
    const { createTransport } = await import('nodemailer');
    const { url, timeoutMs } = this.options;
    return (this.transport ??= createTransport({
      url,
      pool: true,
      maxRequeues: 0,
      dnsTimeout: timeoutMs,
      connectionTimeout: timeoutMs,
      greetingTimeout: timeoutMs,
      socketTimeout: timeoutMs,
    }));
  }
}

export interface Mail {
  id: string;
  to: string;
  subject: string;
  body: string;
}

/** A server's reply often quotes the address, so only its codes are kept. */
function failureOf(error: unknown): ProviderOutage | ProviderRejection {
  if (error instanceof ProviderOutage) return error;
  const status = fieldOf(error, 'responseCode');
  if (typeof status !== 'number') return noAnswer(PROVIDER, error);

  const reply = String(fieldOf(error, 'response'));
  const command = fieldOf(error, 'command');
  const detail = /^\d{3}[ -](\d\.\d{1,3}\.\d{1,3})\s/.exec(reply)?.[1];
  const message = `${PROVIDER} answered ${status}${detail ? ` (${detail})` : ''}`;
  if (status >= 500 && !SIGN_IN_REPLIES.includes(status)) {
    if (command === 'DATA') return new ProviderRejection(String(status), `${message} to the message`);
    // Many servers hold back "you may not relay" or "bad sender" until they are given a recipient.
    const isAboutUs =
      /^5\.(7\.|1\.[78]$)/.test(detail ?? '') || /\brelay(ing)? (access|denied|not)/i.test(reply);
    if (command === 'RCPT TO' && !isAboutUs) {
      return new ProviderRejection(String(status), `${message} to the recipient`);
    }
  }
  return new ProviderOutage('unavailable', message);
}
