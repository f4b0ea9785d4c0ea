import {
  commitAttempt,
  planAttempt,
  readPaymentState,
  recordAttemptResult,
  type PaymentState,
} from '../../src/domain/payments/attempts.js';
import {
  awaitLinkPayment,
  closePaymentLink,
  dropNeedlessRequest,
  giveUpOnLink,
  wantsLink,
} from '../../src/domain/payments/links.js';
import { SYSTEM, transact } from '../../src/domain/store.js';
import type { WaitHandle } from '../../src/domain/waits/waits.js';
import { ProviderRejection } from '../../src/providers/failures.js';
import type { Dependencies } from '../dependencies.js';
import { NotSettledYet, patiently } from '../resilience/retrying.js';
import { openCheckout } from './advance.js';
import { voidIfOpen } from './voids.js';

export interface LinkActivities {
  /** Returns null if no link is needed any more, or the gateway will not make one. */
  sendPaymentLink: (id: string) => Promise<WaitHandle | null>;
  closePaymentLink: (id: string, waitId: string) => Promise<void>;
}

export function linkActivities(dependencies: Dependencies): LinkActivities {
  const { store, breaker } = dependencies;

  async function sendPaymentLink(id: string): Promise<WaitHandle | null> {
    const state = await readPaymentState(store.db, id);
    const { reservation, attempt } = state;
    if (!wantsLink(reservation)) {
      await transact(store, SYSTEM, (change) => dropNeedlessRequest(change, id));
      return null;
    }
    if (attempt?.status === 'PAID') {
      await transact(store, SYSTEM, (change) =>
        giveUpOnLink(change, id, 'the gateway has already taken a payment for this booking'),
      );
      return null;
    }
    if (attempt?.status !== 'OPEN') {
      if (!(await tryCheckout(state))) return null;
    } else if (attempt.isVoidOrdered) {
      await voidIfOpen(dependencies, attempt);
      return sendPaymentLink(id);
    }
    const wait = await transact(store, SYSTEM, (change) => awaitLinkPayment(change, id));
    if (!wait) throw new NotSettledYet('The booking changed while its link was being made');
    return wait;
  }

  /** Returns false if the gateway refuses, as it does an amount that is too small. */
  async function tryCheckout(state: PaymentState): Promise<boolean> {
    const plan = planAttempt(state);
    try {
      const checkout = await breaker.guard(async (markHealthy) => {
        const opened = await openCheckout(dependencies, state.reservation, plan);
        markHealthy();
        return opened;
      }, state.breaker);
      await transact(store, SYSTEM, async (change) => {
        const attempt = await commitAttempt(change, plan, checkout, wantsLink);
        // A replayed key can bring back a checkout that has expired. Recording that makes room for the next.
        if (attempt) await recordAttemptResult(change, attempt, checkout, { wakeSaga: false });
      });
      return true;
    } catch (failure) {
      if (!(failure instanceof ProviderRejection)) throw failure;
      await transact(store, SYSTEM, (change) => {
        change.note(plan.reservationId, 'payment.try_failed', { failure: failure.code });
        return giveUpOnLink(change, plan.reservationId, `the gateway refused it (${failure.code})`);
      });
      return false;
    }
  }

  return {
    sendPaymentLink: (id) => patiently(dependencies, () => sendPaymentLink(id)),
    closePaymentLink: (id, waitId) =>
      transact(store, SYSTEM, (change) => closePaymentLink(change, id, waitId)),
  };
}
