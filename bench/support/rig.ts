import { Client, Connection } from '@temporalio/client';
import { startThrowawayStack, type ThrowawayStack } from '../../src/app/local/throwaway-stack.js';
import type { Report } from './report.js';

/** What every section is given. */
export interface Bench {
  report: Report;
  rounds: number;
  /** Shrinks a size for `--scale`. */
  scaled: (size: number) => number;
  progress: (message: string) => void;
}

export interface Rig extends ThrowawayStack {
  client: Client;
}

/** Each section has a fresh stack, so that none inherits another's rows or runs. */
export async function withRig<T>(work: (rig: Rig) => Promise<T>, { tuned = true } = {}): Promise<T> {
  const stack = await startThrowawayStack({ tuned });
  const connection = Connection.lazy({ address: stack.environment.TEMPORAL_ADDRESS });
  try {
    return await work({ ...stack, client: new Client({ connection }) });
  } finally {
    await connection.close();
    await stack.stop();
  }
}
