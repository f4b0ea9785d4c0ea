import type { Refund } from '../../src/domain/db/schema.js';
import type { GatewayRefund } from '../../src/domain/payments/gateway-facts.js';
import { handleReplayedError } from '../../src/domain/refunds/interventions.js';
import { getRefund, idempotencyKeyOf } from '../../src/domain/refunds/refund.js';
import { recordGatewayRefunds, recordRefundRefused } from '../../src/domain/refunds/results.js';
import { GATEWAY, SYSTEM, transact } from '../../src/domain/store.js';
import { ProviderOutage, ProviderRejection } from '../../src/providers/failures.js';
import type { Dependencies } from '../dependencies.js';
import { patiently } from '../resilience/retrying.js';
import { syncRefundsAndDisputes } from './gateway-check.js';

export interface RefundActivities {
  /** Sends the refund if the gateway does not have it yet, and returns where it stands. */
  payRefund: (refundId: string) => Promise<Refund['status']>;
}

export function refundActivities(dependencies: Dependencies): RefundActivities {
  const { store, gateway, breaker } = dependencies;

  async function record(reservationId: string, shown: GatewayRefund[]): Promise<void> {
    if (shown.length === 0) return;
    // If a dispute is why a refund failed, nobody must be asked to repay it.
    const failed = shown.find(({ state }) => state === 'failed');
    const disputes = failed ? await gateway.listDisputes(failed.intentId) : [];
    await transact(store, GATEWAY, (change) => recordGatewayRefunds(change, reservationId, shown, disputes));
  }

  async function send(refund: Refund, intentId: string): Promise<void> {
    const { id: refundId, reservationId, amountMinor, currency } = refund;
    const idempotencyKey = idempotencyKeyOf(refund);
    try {
      const order = { refundId, idempotencyKey, reservationId, intentId, amountMinor, currency };
      await record(reservationId, [await gateway.createRefund(order)]);
    } catch (failure) {
      if (failure instanceof ProviderOutage && failure.kind === 'replayed') {
        await transact(store, SYSTEM, (change) => handleReplayedError(change, refund));
      }
      if (!(failure instanceof ProviderRejection)) throw failure;
      // A refusal says nothing of an earlier try that was lost, and may be due to a dispute.
      await syncRefundsAndDisputes(dependencies, reservationId, intentId);
      await transact(store, GATEWAY, (change) => recordRefundRefused(change, refundId, failure.code));
    }
  }

  async function payRefund(refundId: string): Promise<Refund['status']> {
    const { status, reservationId, intentId } = await getRefund(store.db, refundId);
    if ((status !== 'ORDERED' && status !== 'PENDING') || intentId === null) return status;
    await breaker.guard(async (markHealthy) => {
      // The gateway forgets keys and lets a partial refund repeat, so its own list comes first.
      await record(reservationId, await gateway.listRefunds(intentId));
      const refund = await getRefund(store.db, refundId);
      if (refund.status !== 'ORDERED') return;
      await send(refund, intentId);
      markHealthy();
    });
    return (await getRefund(store.db, refundId)).status;
  }

  return {
    payRefund: (refundId) => patiently(dependencies, () => payRefund(refundId), { quickAtFirst: true }),
  };
}
