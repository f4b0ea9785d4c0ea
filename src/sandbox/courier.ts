import { createHmac } from 'node:crypto';
import http from 'node:http';
import https from 'node:https';
import { nowSeconds } from './context.js';
import type { Journal, Table } from './journal.js';
import { newId } from './store.js';
import type { Timers } from './timers.js';
import type { WebhookTarget } from './types.js';

const MAX_CONCURRENT = 32;
const ANSWER_WITHIN_MS = 15_000;
const FIRST_RETRY_MS = 250;
const LONGEST_RETRY_MS = 5000;

/** It names its target by position, so a receiver that comes back on another port still gets it. */
interface EventParcel {
  kind: 'event';
  target: number;
  body: string;
}

interface CallbackParcel {
  kind: 'callback';
  url: string;
  body: string;
  signature: string;
  retries: number;
  /** Otherwise only a failed connection is retried. */
  retryAnyFailure: boolean;
}

type Parcel = EventParcel | CallbackParcel;

/** A delivery that is over has no parcel. */
interface Delivery {
  id: string;
  parcel?: Parcel;
}

interface Attempt {
  id: string;
  parcel: Parcel;
  failures: number;
}

/** Posts Stripe's events and Twilio's callbacks, and carries on with them after a restart. */
export class Courier {
  pending = 0;
  private readonly deliveries: Table<Delivery>;
  private readonly due = new Set<Attempt>();
  private readonly httpAgent = new http.Agent({ keepAlive: true });
  private readonly httpsAgent = new https.Agent({ keepAlive: true });
  private posting = 0;
  private stopped = false;

  constructor(
    private readonly journal: Journal,
    private readonly timers: Timers,
    private readonly now: () => Date,
    /** Until they are known, events left from before a restart wait. */
    public targets: WebhookTarget[] | undefined,
  ) {
    this.deliveries = journal.table('deliveries', {});
    for (const { id, parcel } of this.deliveries.all()) if (parcel) this.accept(id, parcel, 0);
  }

  sendEvent(body: string, delayMs = 0): void {
    this.targets?.forEach((_, target) => this.send({ kind: 'event', target, body }, delayMs));
  }

  send(parcel: Parcel, delayMs = 0): void {
    this.accept(this.deliveries.save({ id: newId(''), parcel }).id, parcel, delayMs);
  }

  stop(): void {
    this.stopped = true;
    this.httpAgent.destroy();
    this.httpsAgent.destroy();
  }

  private accept(id: string, parcel: Parcel, delayMs: number): void {
    this.pending += 1;
    this.schedule({ id, parcel, failures: 0 }, delayMs);
  }

  private schedule(attempt: Attempt, delayMs: number): void {
    this.timers.after(delayMs, () => {
      this.due.add(attempt);
      this.dispatch();
    });
  }

  private dispatch(): void {
    for (const attempt of this.due) {
      if (this.stopped || this.posting >= MAX_CONCURRENT) return;
      this.due.delete(attempt);
      void this.deliver(attempt);
    }
  }

  private async deliver({ id, parcel, failures }: Attempt): Promise<void> {
    this.journal.flush();
    this.posting += 1;
    const over = await (parcel.kind === 'event'
      ? this.postEvent(parcel)
      : this.postCallback(parcel, failures));
    this.posting -= 1;

    if (over) {
      this.pending -= 1;
      this.deliveries.save({ id });
    } else {
      const backoffMs = Math.min(FIRST_RETRY_MS * 2 ** failures, LONGEST_RETRY_MS);
      this.schedule({ id, parcel, failures: failures + 1 }, backoffMs);
    }
    this.dispatch();
  }

  private async postEvent({ target, body }: EventParcel): Promise<boolean> {
    if (!this.targets) return false;
    const receiver = this.targets[target];
    if (!receiver) return true;

    const timestamp = nowSeconds({ now: this.now });
    const digest = createHmac('sha256', receiver.secret).update(`${timestamp}.${body}`).digest('hex');
    const outcome = await this.post(receiver.url, body, {
      'content-type': 'application/json; charset=utf-8',
      'stripe-signature': `t=${timestamp},v1=${digest}`,
    });
    return outcome === 'accepted';
  }

  private async postCallback(parcel: CallbackParcel, failures: number): Promise<boolean> {
    const outcome = await this.post(parcel.url, parcel.body, {
      'content-type': 'application/x-www-form-urlencoded',
      'x-twilio-signature': parcel.signature,
    });
    const retryable = outcome === 'unreachable' || (outcome === 'refused' && parcel.retryAnyFailure);
    return !retryable || failures >= parcel.retries;
  }

  private post(
    url: string,
    body: string,
    headers: Record<string, string>,
  ): Promise<'accepted' | 'refused' | 'unreachable'> {
    return new Promise((resolve) => {
      const target = new URL(url);
      const [{ request }, agent] =
        target.protocol === 'https:' ? [https, this.httpsAgent] : [http, this.httpAgent];
      const call = request(
        target,
        { method: 'POST', headers, agent, timeout: ANSWER_WITHIN_MS },
        (answer) => {
          const status = answer.resume().statusCode ?? 0;
          resolve(status >= 200 && status < 300 ? 'accepted' : 'refused');
        },
      );
      call.on('timeout', () => call.destroy());
      call.on('error', () => resolve('unreachable'));
      call.end(body);
    });
  }
}
