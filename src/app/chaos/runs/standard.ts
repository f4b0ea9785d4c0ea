import { setTimeout as sleep } from 'node:timers/promises';
import type { FaultPlan } from '../../../sandbox/types.js';
import { inArena } from '../arena.js';
import type { Callers } from '../callers.js';
import type { ShownReservation } from '../checker/evidence.js';
import { countBy } from '../checker/groups.js';
import { inParallel, until } from '../pacing.js';
import { atLeast, atMost, countReached, tally, type Outcome, type RunOptions } from '../report.js';

export const TIMEOUT_MS = 1000;
/** Each opening of the breaker turns away the bookings that are on their way, so more callers would prove less. */
const CALLERS = 12;

export function thirtyPercentFailures(seed: number): FaultPlan {
  const rates = { FAIL_BEFORE_CHARGE: 0.1, CHARGE_THEN_TIMEOUT: 0.1, SLOW: 0.1, NOTIFICATION_FAILURE: 0.1 };
  return { seed, rates, slowMs: 1.2 * TIMEOUT_MS };
}

/** Card payments, of which 30% fail, in a lot that has no pay-at-gate to fall back on. */
export function standard(options: RunOptions): Promise<Outcome> {
  const { seed, payments, onProgress } = options;
  return inArena(options, { GATEWAY_TIMEOUT: `${TIMEOUT_MS}ms` }, async ({ stack, callers }) => {
    await stack.startService();
    await callers.openLot({ allowPayAtGate: false });
    await stack.sandbox.setFaults(thirtyPercentFailures(seed));

    const untilBreakerAdmits = breakerQueue(callers);
    let turnedAway = 0;
    await inParallel(payments, CALLERS, async (index) => {
      if (index > 0 && index % 100 === 0) onProgress(`${index} of ${payments} payments`);
      await until('the gateway to be tried', async () => {
        await untilBreakerAdmits();
        const { reason } = await pay(callers);
        // The breaker opened just then. The answer says to try again, and that nothing was charged.
        if (reason === 'gateway_unavailable') turnedAway++;
        return reason !== 'gateway_unavailable';
      });
    });

    const reservations = await callers.line.list<ShownReservation>('/v1/reservations');
    const states = countBy(reservations, ({ status }) => status);
    const reached = countReached((await stack.sandbox.books()).confirms);
    return [
      atLeast('Payments that reached the gateway', Math.ceil(0.95 * payments), reached),
      atMost('Left HELD or PAY_AT_GATE by the load', 0, (states.HELD ?? 0) + (states.PAY_AT_GATE ?? 0)),
      {
        what: 'Reservations that reached the gateway, %',
        observed: Math.floor((100 * reached) / reservations.length),
      },
      { what: 'Turned away by the breaker, and booked again', observed: turnedAway },
      ...tally(
        'First answered',
        countBy(callers.told.bookings, ({ status }) => status),
      ),
      ...tally('Before settling:', states),
    ];
  });
}

async function pay(callers: Callers): Promise<ShownReservation> {
  const answer = await callers.book();
  if (answer.status !== 'HELD') return answer;
  return until('the payment to be tried', async () => {
    const shown = await callers.reservation(answer.id);
    return shown.status !== 'HELD' && shown;
  });
}

/** Failing fast would prove nothing, so callers queue while the breaker is open, and the first makes the trial. */
function breakerQueue(callers: Callers): () => Promise<void> {
  let queue = Promise.resolve();
  async function untilMyTurn(): Promise<void> {
    let health = await callers.gateway();
    // The caller in front may be about to take the trial.
    while (health.breaker !== 'CLOSED') {
      await sleep(200);
      health = await callers.gateway();
      if (health.retryAt === null) return;
    }
  }
  return async () => {
    if ((await callers.gateway()).breaker !== 'CLOSED') await (queue = queue.then(untilMyTurn));
  };
}
