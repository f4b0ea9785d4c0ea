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
  #latestWaitMs = 0;

  constructor(
    poolSize: number,
    private readonly elapsedMs: () => number = () => performance.now(),
  ) {
    this.#limit = pLimit(Math.max(1, poolSize - SPARE_CONNECTIONS));
  }

  /** Bookings are arriving faster than they are taken. */
  get isCrowded(): boolean {
    return this.#limit.pendingCount > 0;
  }

  async inTurn<T>(book: () => Promise<T>): Promise<T> {
    // The line is growing too long: better told now than after standing in it.
    if (this.isCrowded && this.#latestWaitMs > LONGEST_WAIT_MS / 2) throw tooManyBookings();
    const joinedAtMs = this.elapsedMs();
    return this.#limit(() => {
      this.#latestWaitMs = this.elapsedMs() - joinedAtMs;
      if (this.#latestWaitMs > LONGEST_WAIT_MS) throw tooManyBookings();
      return book();
    });
  }
}

export function tooManyBookings(): Refusal {
  return new Refusal('overloaded', 'Too many bookings are waiting. Nothing was booked; try again later.', {
    retryAfterSeconds: 10,
  });
}
