import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';

export interface Chore {
  name: string;
  everyMs: number;
  run: () => Promise<unknown>;
}

/** A chore is safe to cut short, and an audit can take far longer than a process has to stop. */
const FINISH_WITHIN_MS = 5000;

/** Repeats each chore, never overlapping itself, until the returned function is called. A failure waits for the next turn. */
export function repeatChores(chores: Chore[], log: Logger): () => Promise<void> {
  const stopping = new AbortController();
  const { signal } = stopping;
  const loops = chores.map(async ({ name, everyMs, run }) => {
    while (!signal.aborted) {
      await run().catch((error: unknown) => log.warn({ err: error, chore: name }, 'A chore failed'));
      await sleep(everyMs, undefined, { signal }).catch(() => undefined);
    }
  });
  return async () => {
    stopping.abort();
    await Promise.race([Promise.all(loops), sleep(FINISH_WITHIN_MS, undefined, { ref: false })]);
  };
}
