/** The one source of business time. SQL's `now()` is never used, so tests can move time. */
export type Clock = () => Date;

export const systemClock: Clock = () => new Date();

export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

export function after(instant: Date, durationMs: number): Date {
  return new Date(instant.getTime() + durationMs);
}

export function before(instant: Date, durationMs: number): Date {
  return after(instant, -durationMs);
}
