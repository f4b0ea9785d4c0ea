import { hash } from 'node:crypto';
import { nowSeconds, type Context } from '../context.js';
import type { Call, Reply } from '../http.js';
import { StripeRefusal } from './errors.js';

const KEY_LIFETIME_SECONDS = 24 * 60 * 60;
const MAX_KEY_LENGTH = 255;

/** One request's use of an idempotency key. */
export class IdempotencyKey {
  private readonly fingerprint: string;

  constructor(
    private readonly context: Context,
    private readonly key: string,
    call: Call,
  ) {
    if (key.length > MAX_KEY_LENGTH) {
      throw new StripeRefusal(400, `An idempotency key can have at most ${MAX_KEY_LENGTH} characters.`);
    }
    this.fingerprint = hash('sha1', `${call.path}?${call.body.split('&').sort().join('&')}`, 'base64');
  }

  /** The answer that the key already decides, if it has been used. */
  earlierReply(): Reply | undefined {
    if (this.context.keysInUse.has(this.key)) {
      const details = { type: 'idempotency_error', code: 'idempotency_key_in_use' };
      return new StripeRefusal(
        409,
        'A request with this key is still running. Try again.',
        details,
      ).toReply();
    }
    const saved = this.context.store.results.get(this.resultId());
    if (!saved || nowSeconds(this.context) - saved.created >= KEY_LIFETIME_SECONDS) return undefined;
    if (saved.fingerprint !== this.fingerprint) {
      const details = { type: 'idempotency_error' };
      return new StripeRefusal(400, 'This key was first used with other parameters.', details).toReply();
    }
    return { ...saved.reply, headers: { ...saved.reply.headers, 'idempotent-replayed': 'true' } };
  }

  /** Holds the key while `work` runs, then saves its reply. */
  async runOnce(work: () => Promise<Reply>): Promise<Reply> {
    const { context, key, fingerprint } = this;
    context.keysInUse.add(key);
    try {
      const reply = await work();
      context.store.results.save({ id: this.resultId(), created: nowSeconds(context), fingerprint, reply });
      return reply;
    } finally {
      context.keysInUse.delete(key);
    }
  }

  // Results are filed under the number of purges so far, so a purge is one write.
  private resultId(): string {
    return `${this.context.store.count('keyPurges')}:${this.key}`;
  }
}

export function forgetKeys(context: Context): void {
  context.store.increment('keyPurges');
}
