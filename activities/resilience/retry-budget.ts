import type { Clock } from '../../src/domain/clock.js';

const WINDOW_MS = 10_000;
const RETRY_SHARE = 0.2;
/** Lets a quiet process retry at all. */
const FLOOR = 10;

/** Keeps one process's retries to a share of its first attempts, so that retries cannot multiply an outage. */
export class RetryBudget {
  readonly #firstAttempts: number[] = [];
  readonly #retries: number[] = [];

  constructor(private readonly clock: Clock) {}

  noteFirstAttempt(): void {
    this.#firstAttempts.push(this.#slideWindow());
  }

  remaining(): number {
    this.#slideWindow();
    const allowed = Math.max(FLOOR, Math.floor(this.#firstAttempts.length * RETRY_SHARE));
    return Math.max(0, allowed - this.#retries.length);
  }

  trySpend(): boolean {
    if (this.remaining() === 0) return false;
    this.#retries.push(this.clock().getTime());
    return true;
  }

  #slideWindow(): number {
    const nowMs = this.clock().getTime();
    for (const times of [this.#firstAttempts, this.#retries]) {
      while ((times[0] ?? nowMs) <= nowMs - WINDOW_MS) times.shift();
    }
    return nowMs;
  }
}
