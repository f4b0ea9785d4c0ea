import { LRUCache } from 'lru-cache';
import type { Twilio } from 'twilio';
import { validateRequest } from 'twilio/lib/webhooks/webhooks.js';
import { fieldOf, fingerprint, noAnswer, timedOut, withDeadline } from './calls.js';
import { ProviderOutage, ProviderRejection } from './failures.js';

const REMEMBERED_MESSAGES = 10_000;
/** How many of a recipient's newest messages are searched for one whose fate is unclear. */
const SEARCHED_MESSAGES = 200;
const QUEUE_FULL = 21611;

/** Refusals that are about this recipient or this text. Any other is a fault in our set-up. */
const REJECTIONS = new Map([
  [21211, 'the number is not valid'],
  [21408, "the number's region is not enabled for this account"],
  [21610, 'the recipient has opted out'],
  [21612, 'the number cannot be reached from this sender'],
  [21614, 'the number cannot receive SMS'],
  [21617, 'the text is too long'],
]);

/** Sends SMS. Twilio has no idempotency key, so each text carries a reference by which it can be found. */
export class TwilioSms {
  /** The latest try of each message. A new try waits for it, and goes ahead only if it failed. */
  private readonly tries = new LRUCache<string, Promise<string>>({ max: REMEMBERED_MESSAGES });
  private client: Twilio | undefined;

  constructor(private readonly options: TwilioOptions) {}

  async send(sms: Sms): Promise<{ providerId: string }> {
    const { timeoutMs } = this.options;
    const providerId = await withDeadline('Twilio', timeoutMs, (isLate) => {
      const thisTry =
        this.tries.get(sms.id)?.catch(() => this.deliver({ ...sms, mayHaveBeenSent: true }, isLate)) ??
        this.deliver(sms, isLate);
      // A late try may still land, so the next one waits for it a while longer, but not for ever.
      const remembered = withDeadline('Twilio', 2 * timeoutMs, () => thisTry);
      this.tries.set(sms.id, remembered);
      return remembered;
    });
    return { providerId };
  }

  private async deliver({ id, to, body, mayHaveBeenSent }: Sms, isLate: () => boolean): Promise<string> {
    const { from, statusCallbackUrl } = this.options;
    const reference = `(ref ${fingerprint(id, 8)})`;
    try {
      const { messages } = await this.connect();
      if (mayHaveBeenSent) {
        const { instances } = await messages.page({ to, pageSize: SEARCHED_MESSAGES });
        const sent = instances.find((message) => message.body.endsWith(reference));
        if (sent) return sent.sid;
      }
      // The caller has given up, and another process may be sending it by now.
      if (isLate()) throw timedOut('Twilio');

      const statusCallback = new URL(statusCallbackUrl);
      statusCallback.searchParams.set('messageId', id);
      const { sid } = await messages.create({
        to,
        body: `${body} ${reference}`,
        statusCallback: statusCallback.href,
        ...(/^MG[0-9a-f]{32}$/i.test(from) ? { messagingServiceSid: from } : { from }),
      });
      if (!sid) throw noAnswer('Twilio', undefined);
      return sid;
    } catch (error) {
      throw failureOf(error);
    }
  }

  /** The SDK is slow to load, so start-up does not wait for it. */
  private async connect(): Promise<Twilio> {
    if (this.client) return this.client;
    const { default: twilio } = await import('twilio');
    const { accountSid, authToken, apiUrl, timeoutMs } = this.options;
    const client = twilio(accountSid, authToken, { autoRetry: false, keepAlive: true, timeout: timeoutMs });
    if (apiUrl) client.api.baseUrl = apiUrl;
    return (this.client ??= client);
  }
}

export interface TwilioOptions {
  accountSid: string;
  authToken: string;
  /** A number, a sender name or a messaging service's sid. */
  from: string;
  apiUrl?: string | undefined;
  timeoutMs: number;
  statusCallbackUrl: string;
}

export interface Sms {
  id: string;
  to: string;
  body: string;
  /** True if any process began sending it before. */
  mayHaveBeenSent: boolean;
}

/** `url` is the public one that Twilio called, with its query; `params` is the posted form. */
export function isSignedByTwilio(callback: {
  authToken: string;
  signature: string | undefined;
  url: string;
  params: Record<string, unknown>;
}): boolean {
  const { authToken, signature, url, params } = callback;
  if (!authToken || !signature) return false;
  try {
    return validateRequest(authToken, signature, url, params);
  } catch {
    // The SDK throws on a URL or a form that it cannot read.
    return false;
  }
}

/** Twilio's own texts quote the phone number, so only its status and code are kept. */
function failureOf(error: unknown): ProviderOutage | ProviderRejection {
  if (error instanceof ProviderOutage) return error;
  const status = fieldOf(error, 'status') ?? fieldOf(error, 'httpStatusCode');
  const code = fieldOf(error, 'code');
  if (typeof status !== 'number') {
    return code === 'ECONNABORTED' ? timedOut('Twilio') : noAnswer('Twilio', error);
  }

  const message = `Twilio answered ${status}${typeof code === 'number' ? ` (error ${code})` : ''}`;
  const reason = status === 400 ? REJECTIONS.get(Number(code)) : undefined;
  if (reason) return new ProviderRejection(String(code), `${message}: ${reason}`);
  return new ProviderOutage(status === 429 || code === QUEUE_FULL ? 'rate_limited' : 'unavailable', message);
}
