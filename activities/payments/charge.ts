import { activityInfo } from '@temporalio/activity';
import { endUnpaid, type PaymentProgress } from '../../src/domain/payments/collection.js';
import { SYSTEM, transact } from '../../src/domain/store.js';
import { ProviderOutage, ProviderRejection } from '../../src/providers/failures.js';
import type { Dependencies } from '../dependencies.js';
import { decideRetry, GATEWAY_RETRIES, patientDelayMs } from '../resilience/retry-policy.js';
import { isGatewayTrouble, NotSettledYet, patiently, retryIn } from '../resilience/retrying.js';
import { advancePayment } from './advance.js';

type Definite = Exclude<PaymentProgress, { state: 'UNKNOWN' }>;
export type ChargeResult = Definite | { state: 'UNKNOWN'; backoffMs: number };

export interface ChargeActivities {
  /** The first tries, under the retry policy, while the caller waits. */
  requestPayment: (id: string) => Promise<ChargeResult>;
  /** Asks the gateway, for as long as it takes, until its answer is definite. */
  reconcilePayment: (id: string) => Promise<Definite>;
}

export function chargeActivities(dependencies: Dependencies): ChargeActivities {
  const { store, random, budget, patience } = dependencies;

  async function noteFailedTry(id: string, failure: Error): Promise<void> {
    if (!(failure instanceof ProviderOutage || failure instanceof ProviderRejection)) return;
    const data = {
      try: activityInfo().attempt,
      failure: failure instanceof ProviderOutage ? failure.kind : failure.code,
    };
    await transact(store, SYSTEM, (change) => Promise.resolve(change.note(id, 'payment.try_failed', data)));
  }

  /** Degrades or refuses if nothing that could charge is out there. Otherwise the outcome is unknown. */
  function giveUpIfSafe(id: string): Promise<PaymentProgress> {
    return transact(store, SYSTEM, (change) => endUnpaid(change, id, 'gateway_unavailable'));
  }

  async function requestPayment(id: string): Promise<ChargeResult> {
    const { attempt } = activityInfo();
    const withBackoff = (progress: PaymentProgress, failure?: Error): ChargeResult =>
      progress.state === 'UNKNOWN'
        ? { ...progress, backoffMs: patientDelayMs(patience, 1, failure, random) }
        : progress;
    try {
      // The retry policy has already paid for any repeat out of the budget.
      return withBackoff(
        await advancePayment(dependencies, id, { isFirstTry: attempt === 1, mayRepeat: () => true }),
      );
    } catch (failure) {
      if (!isGatewayTrouble(failure)) throw failure;
      await noteFailedTry(id, failure);
      const decision = decideRetry(GATEWAY_RETRIES, { attempt, failure, random, budget });
      if ('retryInMs' in decision) throw retryIn(decision.retryInMs, failure);
      return withBackoff(await giveUpIfSafe(id), failure);
    }
  }

  async function reconcilePayment(id: string): Promise<Definite> {
    const rules = { isFirstTry: false, mayRepeat: () => budget.trySpend() };
    const progress = await advancePayment(dependencies, id, rules).catch(async (failure: unknown) => {
      if (!isGatewayTrouble(failure)) throw failure;
      await noteFailedTry(id, failure);
      const ended = await giveUpIfSafe(id);
      if (ended.state === 'UNKNOWN') throw failure;
      return ended;
    });
    if (progress.state === 'UNKNOWN') throw new NotSettledYet('The outcome of the charge is still unknown');
    return progress;
  }

  return { requestPayment, reconcilePayment: (id) => patiently(dependencies, () => reconcilePayment(id)) };
}
