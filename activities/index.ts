import { ApplicationFailure } from '@temporalio/activity';
import { Refusal } from '../src/domain/refusal.js';
import type { Dependencies } from './dependencies.js';
import { REFUSAL } from './options.js';
import { chargeActivities, type ChargeActivities } from './payments/charge.js';
import { linkActivities, type LinkActivities } from './payments/links.js';
import { refundActivities, type RefundActivities } from './payments/refunds.js';
import { voidActivities, type VoidActivities } from './payments/voids.js';
import { reservationActivities, type ReservationActivities } from './reservations.js';
import { ticketActivities, type TicketActivities } from './tickets.js';
import { waitActivities, type WaitActivities } from './waits.js';

/** Each is safe to repeat, to run late, and to run beside its own timed-out twin. */
export type Activities = ReservationActivities &
  ChargeActivities &
  VoidActivities &
  RefundActivities &
  LinkActivities &
  WaitActivities &
  TicketActivities;

export function createActivities(dependencies: Dependencies): Activities {
  const { store } = dependencies;
  const activities: Activities = {
    ...reservationActivities(store),
    ...chargeActivities(dependencies),
    ...voidActivities(dependencies),
    ...refundActivities(dependencies),
    ...linkActivities(dependencies),
    ...waitActivities(store),
    ...ticketActivities(dependencies),
  };
  const steps = Object.entries(activities) as [string, Step][];
  return {
    ...activities,
    ...Object.fromEntries(steps.map(([name, step]) => [name, withFinalRefusals(step)])),
  };
}

type Step = (...args: unknown[]) => Promise<unknown>;

function withFinalRefusals(step: Step): Step {
  return (...args) =>
    step(...args).catch((failure: unknown) => {
      if (!(failure instanceof Refusal)) throw failure;
      const { message, code } = failure;
      throw ApplicationFailure.create({
        type: REFUSAL,
        message,
        details: [code],
        nonRetryable: true,
        category: 'BENIGN',
      });
    });
}
