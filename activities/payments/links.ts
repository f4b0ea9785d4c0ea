import { commitAttempt, planAttempt, readPaymentState } from '../../src/domain/payments/attempts.js';
import { awaitLinkPayment, wantsLink } from '../../src/domain/payments/links.js';
import { updateReservation } from '../../src/domain/reservations/reservation.js';
import { SYSTEM, transact } from '../../src/domain/store.js';
import type { WaitHandle } from '../../src/domain/waits/waits.js';
import { ProviderRejection } from '../../src/providers/failures.js';
import type { Dependencies } from '../dependencies.js';
import { patiently } from '../resilience/retrying.js';
import { openCheckout } from './advance.js';
import { voidIfOpen } from './voids.js';

export interface LinkActivities {
  /** Returns null if no link is needed any more, or the gateway will not make one. */
  sendPaymentLink: (id: string) => Promise<WaitHandle | null>;
  closePaymentLink: (id: string) => Promise<void>;
}

export function linkActivities(dependencies: Dependencies): LinkActivities {
  const { store, breaker } = dependencies;

  async function sendPaymentLink(id: string): Promise<WaitHandle | null> {
    const state = await readPaymentState(store.db, id);
    const { reservation, attempt } = state;
    if (!wantsLink(reservation) || attempt?.status === 'PAID') return null;
    if (attempt?.status === 'OPEN' && attempt.isVoidOrdered) {
      await voidIfOpen(dependencies, attempt);
      return sendPaymentLink(id);
    }
    if (attempt?.status !== 'OPEN') {
      const plan = planAttempt(state);
      try {
        const checkout = await breaker.guard(async (markHealthy) => {
          const opened = await openCheckout(dependencies, reservation, plan);
          markHealthy();
          return opened;
        }, state.breaker);
        await transact(store, SYSTEM, (change) => commitAttempt(change, plan, checkout, wantsLink));
      } catch (failure) {
        if (!(failure instanceof ProviderRejection)) throw failure;
        await transact(store, SYSTEM, (change) =>
          Promise.resolve(change.note(id, 'payment.try_failed', { failure: failure.code })),
        );
      }
    }
    return transact(store, SYSTEM, (change) => awaitLinkPayment(change, id));
  }

  async function closePaymentLink(id: string): Promise<void> {
    await voidIfOpen(dependencies, (await readPaymentState(store.db, id)).attempt);
    await transact(store, SYSTEM, (change) => updateReservation(change, id, { linkRequestedAt: null }));
  }

  return {
    sendPaymentLink: (id) => patiently(dependencies, () => sendPaymentLink(id)),
    closePaymentLink: (id) => patiently(dependencies, () => closePaymentLink(id)),
  };
}
