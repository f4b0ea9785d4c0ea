import { findAttempt, recordAttemptResult, type Attempt } from '../../src/domain/payments/attempts.js';
import { GATEWAY, transact } from '../../src/domain/store.js';
import type { Dependencies } from '../dependencies.js';
import { NotSettledYet, patiently } from '../resilience/retrying.js';

export interface VoidActivities {
  voidAttempt: (attemptId: string) => Promise<void>;
}

export function voidActivities(dependencies: Dependencies): VoidActivities {
  return {
    voidAttempt: (attemptId) =>
      patiently(dependencies, async () =>
        voidIfOpen(dependencies, await findAttempt(dependencies.store.db, attemptId)),
      ),
  };
}

/** Ends only when the gateway shows the attempt void or paid. */
export async function voidIfOpen(
  { store, gateway, breaker }: Dependencies,
  attempt: Attempt | null | undefined,
): Promise<void> {
  if (attempt?.status !== 'OPEN') return;
  const shown = await breaker.guard(() => gateway.voidPayment(attempt.gatewayId));
  if (shown.state !== 'void' && shown.state !== 'paid')
    throw new NotSettledYet('The payment cannot be voided yet');
  await transact(store, GATEWAY, (change) => recordAttemptResult(change, attempt, shown, { wakeSaga: true }));
}
