import { rm } from 'node:fs/promises';
import { constants } from 'node:os';

interface Killable {
  kill(): Promise<void>;
}

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Keeps track of every process, from the moment it begins to start, so that `stop` misses none. */
export function ownProcesses(folder: string): {
  own: <Started extends Killable>(start: () => Promise<Started>) => Promise<Started>;
  stop: () => Promise<void>;
} {
  const starts: Promise<Killable>[] = [];
  let stopping: Promise<void> | undefined;
  let isInterrupted = false;

  async function endAll(): Promise<void> {
    await Promise.allSettled(starts.map(async (start) => (await start).kill()));
    await rm(folder, { recursive: true, force: true, maxRetries: 10 });
    for (const signal of SIGNALS) process.off(signal, onSignal);
  }
  function onSignal(signal: NodeJS.Signals): void {
    if (isInterrupted) return;
    isInterrupted = true;
    void (stopping ??= endAll()).finally(() => process.exit(128 + constants.signals[signal]));
  }
  for (const signal of SIGNALS) process.on(signal, onSignal);

  return {
    own(start) {
      if (stopping) return Promise.reject(new Error('The throwaway stack has been stopped.'));
      const started = start();
      starts.push(started);
      return started;
    },
    stop: () => (stopping ??= endAll()),
  };
}
