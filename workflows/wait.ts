import { condition, setHandler } from '@temporalio/workflow';
import type { WaitHandle, WaitOutcome } from '../src/domain/waits/waits.js';
import { waitClosed } from './signals.js';
import { closeWait } from './steps.js';

// Each run has its own copy of this module.
const closedWaits = new Set<string>();

/**
 * Sleeps on a durable timer until the wait is answered or its stored deadline passes.
 * Answer and timer race in PostgreSQL, and this returns the winner.
 */
export async function waitForAnswer(
  wait: WaitHandle,
  { halfway }: { halfway?: () => Promise<void> } = {},
): Promise<WaitOutcome> {
  setHandler(waitClosed, (waitId) => void closedWaits.add(waitId));
  const isClosed = (): boolean => !wait.isOpen || closedWaits.has(wait.id);
  const closesBy = async (instantMs: number): Promise<boolean> =>
    isClosed() || condition(isClosed, Math.max(1, instantMs - Date.now()));

  if (halfway && !(await closesBy(Math.floor((wait.openedAtMs + wait.deadlineMs) / 2)))) await halfway();
  await closesBy(wait.deadlineMs);
  return closeWait(wait.id);
}
