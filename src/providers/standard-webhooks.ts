import type { IncomingHttpHeaders } from 'node:http';
import { Webhook, WebhookVerificationError } from 'standardwebhooks';
import { fieldOf, fingerprint, noAnswer, retryAfterMs, timedOut } from './calls.js';
import { ProviderOutage, ProviderRejection } from './failures.js';

const PROVIDER = 'The endpoint';

/** Posts events signed as Standard Webhooks, with every secret, so that a receiver can rotate its own. */
export class WebhookSender {
  private readonly signers: Webhook[];
  private readonly timeoutMs: number;

  constructor({ secrets, timeoutMs }: { secrets: string[]; timeoutMs: number }) {
    this.signers = secrets.map((secret) => new Webhook(secret));
    this.timeoutMs = timeoutMs;
  }

  async send({ id, url, body }: { id: string; url: string; body: string }): Promise<{ status: number }> {
    if (this.signers.length === 0) {
      throw new ProviderOutage('unavailable', 'No secret is set for signing outgoing webhooks');
    }
    const { ok, status, headers } = await this.post(url, `msg_${fingerprint(id)}`, body);
    if (ok) return { status };

    const message = `${PROVIDER} answered ${status}`;
    if (status === 410) throw new ProviderRejection('gone', `${message}: it wants no more events`);
    const kind = status === 429 ? 'rate_limited' : 'unavailable';
    throw new ProviderOutage(kind, message, retryAfterMs(headers.get('retry-after')));
  }

  private async post(url: string, webhookId: string, body: string): Promise<Response> {
    // The receiver compares this with its wall clock, so it is not business time.
    const sentAt = new Date();
    const signal = AbortSignal.timeout(this.timeoutMs);
    try {
      const response = await fetch(url, {
        method: 'POST',
        redirect: 'manual',
        signal,
        body,
        headers: {
          'content-type': 'application/json',
          'user-agent': 'Holdfast',
          'webhook-id': webhookId,
          'webhook-timestamp': String(Math.floor(sentAt.getTime() / 1000)),
          'webhook-signature': this.signers.map((signer) => signer.sign(webhookId, sentAt, body)).join(' '),
        },
      });
      // The status is the whole answer, even if the body is endless or breaks off.
      await response.body?.cancel().catch(() => undefined);
      return response;
    } catch (error) {
      throw signal.aborted ? timedOut(PROVIDER) : noAnswer(PROVIDER, fieldOf(error, 'cause'));
    }
  }
}

/** True if any of the secrets signed these bytes within five minutes of now. The body is not parsed. */
export function isSignedEvent(rawBody: Buffer, headers: IncomingHttpHeaders, secrets: string[]): boolean {
  const signedHeaders = Object.fromEntries(
    ['webhook-id', 'webhook-timestamp', 'webhook-signature'].map((name) => [
      name,
      String(headers[name] ?? ''),
    ]),
  );
  return secrets.some((secret) => {
    try {
      new Webhook(secret).verify(rawBody, signedHeaders, { jsonParse: false });
      return true;
    } catch (error) {
      if (error instanceof WebhookVerificationError) return false;
      throw error;
    }
  });
}
