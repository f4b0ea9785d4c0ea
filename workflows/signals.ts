import {
  CancellationScope,
  defineSignal,
  isCancellation,
  setHandler,
  type SignalDefinition,
} from '@temporalio/workflow';

// A signal only says "look again". What happened is in PostgreSQL, committed before the signal was sent.
export const waitClosed = defineSignal<[waitId: string]>('waitClosed');
export const cancelRequested = defineSignal('cancelRequested');
export const paymentArrived = defineSignal('paymentArrived');

/** Runs `work` until it ends or one of the signals makes it pointless. */
export async function untilSignalled(signals: SignalDefinition[], work: () => Promise<void>): Promise<void> {
  const scope = new CancellationScope();
  let wasSignalled = false;
  for (const signal of signals) {
    setHandler(signal, () => {
      wasSignalled = true;
      scope.cancel();
    });
  }
  try {
    if (!wasSignalled) await scope.run(work);
  } catch (failure) {
    if (!wasSignalled || !isCancellation(failure)) throw failure;
  }
}
