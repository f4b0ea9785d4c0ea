import { CancellationScope, sleep } from '@temporalio/workflow';
import type { Reservation } from '../src/domain/db/schema.js';
import { reasonToCancel } from './refusals.js';
import { cancelRequested, paymentArrived, untilSignalled } from './signals.js';
import {
  cancelUnlessConfirmed,
  confirmReservation,
  holdSpot,
  reconcilePayment,
  releaseSpot,
  requestPayment,
  undoCharge,
} from './steps.js';
import { waitForAnswer } from './wait.js';

/** Hold → charge → confirm → notify. Every step answers from stored state, so a second run simply carries on. */
export async function reserveAndPrepay(id: string): Promise<Reservation['status']> {
  // Listed before any step: one that timed out, or ran before a crash, may still have happened.
  const compensations = [releaseSpot, undoCharge];
  try {
    await holdSpot(id);
    await untilSignalled([paymentArrived, cancelRequested], () => collectPayment(id));
    // The point of no return. It queues the driver's message too, and is refused if they have cancelled.
    return await confirmReservation(id);
  } catch (failure) {
    const reason = reasonToCancel(failure);
    if (!reason) throw failure;

    return CancellationScope.nonCancellable(async () => {
      // A confirm whose reply was lost has still won; otherwise this shuts it out.
      const status = await cancelUnlessConfirmed(id, reason);
      if (status !== 'CANCELLED') return status;
      for (const undo of compensations.toReversed()) await undo(id);
      return status;
    });
  }
}

/** Returns once the booking is paid or degraded to pay-at-gate. It is refused only on a definite answer. */
async function collectPayment(id: string): Promise<void> {
  let payment = await requestPayment(id);
  while (payment.state !== 'SETTLED') {
    if (payment.state === 'UNKNOWN') await sleep(payment.backoffMs);
    else if ((await waitForAnswer(payment.wait)).status === 'ANSWERED') return;
    // Silence proves nothing: the money may have moved and the news been lost.
    payment = await reconcilePayment(id);
  }
}
