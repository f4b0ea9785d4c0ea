import { CancellationScope } from '@temporalio/workflow';
import { releaseSpot, undoCharge } from './steps.js';

/** Unwinds a reservation that was booked and is now cancelled. The driver's message went with the cancellation. */
export async function cancelReservation(id: string): Promise<void> {
  await CancellationScope.nonCancellable(async () => {
    await undoCharge(id);
    await releaseSpot(id);
  });
}
