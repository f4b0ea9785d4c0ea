import { condition, setHandler } from '@temporalio/workflow';
import type { WaitHandle, WaitOutcome } from '../src/domain/waits/waits.js';
import { waitClosed } from './signals.js';
import { closeWait } from './steps.js';

/**
 * Sleeps on a durable timer until the wait is answered or its stored deadline passes.
 * Answer and timer race in PostgreSQL, and this returns the winner.
 */
export async function waitForAnswer(
  wait: WaitHandle,
  { halfway }: { halfway?: () => Promise<void> } = {},
): Promise<WaitOutcome> {
  let isClosed = !wait.isOpen;
  setHandler(waitClosed, (waitId) => void (isClosed ||= waitId === wait.id));
  const closesBy = async (instantMs: number): Promise<boolean> =>
    isClosed || condition(() => isClosed, Math.max(1, instantMs - Date.now()));

  if (halfway && !(await closesBy(Math.floor((wait.openedAtMs + wait.deadlineMs) / 2)))) await halfway();
  await closesBy(wait.deadlineMs);
  // Without a handler, a signal for the next wait is kept until that wait begins.
  setHandler(waitClosed, undefined);
  return closeWait(wait.id);
}
