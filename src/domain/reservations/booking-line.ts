import pLimit, { type LimitFunction } from 'p-limit';
import type { RequestIdentity } from '../db/schema.js';
import { Refusal } from '../refusal.js';

const SPARE_CONNECTIONS = 2;

/**
 * Where new bookings wait for their transaction. They never take all of the pool's connections,
 * so reads and refusals do not queue behind a flood of them.
 */
export class BookingLine {
  readonly #limit: LimitFunction;
  /** Oldest first. */
  readonly #waiting = new Set<{ sinceMs: number }>();
  /** The latest answer that each request's caller is still owed. */
  readonly #owed = new Map<string, Promise<unknown>>();

  constructor(
    poolSize: number,
    private readonly longestWaitMs: number,
  ) {
    this.#limit = pLimit(Math.max(1, poolSize - SPARE_CONNECTIONS));
  }

  /** Bookings are arriving faster than they are taken. */
  get isCrowded(): boolean {
    return this.#limit.pendingCount > 0;
  }

  /** True if a twin of this request is in the line, or being booked. */
  has(request: RequestIdentity): boolean {
    return this.#owed.has(nameOf(request));
  }

  inTurn<T>(request: RequestIdentity, book: () => Promise<T>): Promise<T> {
    const place = { sinceMs: performance.now() };
    const [first = place] = this.#waiting;
    // The line is growing too long: better told now than after standing in it.
    if (place.sinceMs - first.sinceMs > this.longestWaitMs / 2) return Promise.reject(tooManyBookings());

    this.#waiting.add(place);
    const answer = new Promise<T>((resolve, reject) => {
      const patience = setTimeout(() => {
        this.#waiting.delete(place);
        reject(tooManyBookings());
      }, this.longestWaitMs);
      void this.#limit(async () => {
        clearTimeout(patience);
        if (this.#waiting.delete(place)) await book().then(resolve, reject);
      });
    });
    const name = nameOf(request);
    this.#owed.set(name, answer);
    return answer.finally(() => {
      if (this.#owed.get(name) === answer) this.#owed.delete(name);
    });
  }
}

function nameOf({ callerId, idempotencyKey }: RequestIdentity): string {
  return `${callerId} ${idempotencyKey}`;
}

/** It does not say that nothing was booked: this request's twin may be further up the line. */
export function tooManyBookings(): Refusal {
  const message = 'Too many bookings are waiting. Repeat the request later, with the same Idempotency-Key.';
  return new Refusal('overloaded', message, { retryAfterSeconds: 10 });
}
