import { setTimeout as sleep } from 'node:timers/promises';
import { MINUTE_MS } from '../../domain/clock.js';

/** Only ends a run that hangs. No verdict depends on speed. */
export const PATIENCE_MS = 5 * MINUTE_MS;

type Falsy = false | null | undefined;

/** Looks until there is something to return. `what` completes "Gave up waiting for". */
export async function until<Found>(
  what: string,
  look: () => Promise<Found | Falsy> | Found | Falsy,
  everyMs = 250,
): Promise<Found> {
  const deadline = performance.now() + PATIENCE_MS;
  while (performance.now() < deadline) {
    const found = await look();
    if (found) return found;
    await sleep(everyMs);
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

/** Runs `work` `count` times, with at most `atOnce` of them under way. */
export async function inParallel<Result>(
  count: number,
  atOnce: number,
  work: (index: number) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  let next = 0;
  async function takeTurns(): Promise<void> {
    for (let index = next++; index < count; index = next++) results[index] = await work(index);
  }
  await Promise.all(Array.from({ length: Math.min(count, atOnce) }, takeTurns));
  return results;
}

/** For work that is awaited later: its failure waits until then, and does not end the process. */
export function inBackground<Result>(work: Promise<Result>): Promise<Result> {
  work.catch(() => undefined);
  return work;
}
