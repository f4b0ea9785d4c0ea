import pLimit, { type LimitFunction } from 'p-limit';
import { SECOND_MS } from '../clock.js';
import { Refusal } from '../refusal.js';

export const LONGEST_WAIT_MS = 10 * SECOND_MS;
const SPARE_CONNECTIONS = 2;

/**
 * Where new bookings wait for their transaction. They never take all of the pool's connections,
 * so reads and refusals do not queue behind a flood of them.
 */
export class BookingLine {
  readonly #limit: LimitFunction;
  /** Oldest first. */
  readonly #waiting = new Set<{ sinceMs: number }>();

  constructor(poolSize: number) {
    this.#limit = pLimit(Math.max(1, poolSize - SPARE_CONNECTIONS));
  }

  /** Bookings are arriving faster than they are taken. */
  get isCrowded(): boolean {
    return this.#limit.pendingCount > 0;
  }

  inTurn<T>(book: () => Promise<T>): Promise<T> {
    const place = { sinceMs: performance.now() };
    const [first = place] = this.#waiting;
    // The line is growing too long: better told now than after standing in it.
    if (place.sinceMs - first.sinceMs > LONGEST_WAIT_MS / 2) return Promise.reject(tooManyBookings());

    this.#waiting.add(place);
    return new Promise((resolve, reject) => {
      const patience = setTimeout(() => {
        this.#waiting.delete(place);
        reject(tooManyBookings());
      }, LONGEST_WAIT_MS);
      void this.#limit(async () => {
        clearTimeout(patience);
        if (this.#waiting.delete(place)) await book().then(resolve, reject);
      });
    });
  }
}

/** It does not say that nothing was booked: this request's twin may be further up the line. */
export function tooManyBookings(): Refusal {
  const message = 'Too many bookings are waiting. Repeat the request later, with the same Idempotency-Key.';
  return new Refusal('overloaded', message, { retryAfterSeconds: 10 });
}
