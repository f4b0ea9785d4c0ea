import { CancellationScope, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../../activities/index.js';
import { reasonToCancel } from '../../workflows/refusals.js';

const { holdSpot, requestPayment, reconcilePayment, confirmReservation, notifyDriver, ...undo } =
  proxyActivities<Activities & { notifyDriver: (id: string) => Promise<void> }>({
    startToCloseTimeout: '1m',
  });

/** The textbook saga: the same steps as Holdfast's, each a regular activity, the message included. */
export async function reserveAndPrepay(id: string): Promise<void> {
  try {
    await holdSpot(id);
    if ((await requestPayment(id)).state !== 'SETTLED') await reconcilePayment(id);
    await confirmReservation(id);
    await notifyDriver(id);
  } catch (failure) {
    const reason = reasonToCancel(failure);
    if (!reason) throw failure;
    await CancellationScope.nonCancellable(async () => {
      if ((await undo.cancelUnlessConfirmed(id, reason)) !== 'CANCELLED') return;
      await undo.undoCharge(id);
      await undo.releaseSpot(id);
    });
  }
}

/** The engine's limit: no workflow can cost less. */
export function empty(): Promise<void> {
  return Promise.resolve();
}
