import { findAttempt, recordAttemptResult } from '../../src/domain/payments/attempts.js';
import { recordGatewayRefunds } from '../../src/domain/refunds/results.js';
import { GATEWAY, transact } from '../../src/domain/store.js';
import type { GatewayAccess } from '../dependencies.js';

/** Follows up a webhook, or a person's "recheck", by asking the gateway and applying its answer. */
export async function checkGateway(
  dependencies: GatewayAccess,
  { attemptId, topic }: { attemptId: string; topic: 'payment' | 'refunds' },
): Promise<void> {
  const { store, gateway, breaker } = dependencies;
  const attempt = await findAttempt(store.db, attemptId);
  if (!attempt || attempt.status === 'VOID' || (attempt.status === 'PAID' && topic === 'payment')) return;

  await breaker.guard(async () => {
    let { intentId } = attempt;
    if (attempt.status === 'OPEN') {
      const shown = await gateway.fetchPayment(attempt.gatewayId);
      await transact(store, GATEWAY, (change) =>
        recordAttemptResult(change, attempt, shown, { wakeSaga: true }),
      );
      intentId = shown.state === 'paid' ? shown.intentId : null;
    }
    if (topic === 'refunds' && intentId)
      await syncRefundsAndDisputes(dependencies, attempt.reservationId, intentId);
  });
}

export async function syncRefundsAndDisputes(
  { store, gateway }: GatewayAccess,
  reservationId: string,
  intentId: string,
): Promise<void> {
  const refunds = await gateway.listRefunds(intentId);
  const disputes = await gateway.listDisputes(intentId);
  await transact(store, GATEWAY, (change) => recordGatewayRefunds(change, reservationId, refunds, disputes));
}
