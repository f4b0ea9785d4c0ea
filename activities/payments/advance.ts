import type { Reservation } from '../../src/domain/db/schema.js';
import {
  commitAttempt,
  planAttempt,
  readPaymentState,
  recordAttemptResult,
  type Attempt,
  type PaymentState,
  type PlannedAttempt,
} from '../../src/domain/payments/attempts.js';
import {
  awaitPayer,
  endUnpaid,
  isSettled,
  mustStopCharging,
  SETTLED,
  UNKNOWN,
  type PaymentProgress,
} from '../../src/domain/payments/collection.js';
import type { GatewayPayment } from '../../src/domain/payments/gateway-facts.js';
import { Refusal } from '../../src/domain/refusal.js';
import { privateLink, refuseIfCancelled } from '../../src/domain/reservations/reservation.js';
import { GATEWAY, SYSTEM, transact } from '../../src/domain/store.js';
import { ProviderOutage, ProviderRejection } from '../../src/providers/failures.js';
import type { Dependencies } from '../dependencies.js';

export interface TryRules {
  isFirstTry: boolean;
  /** Asked before an intent is confirmed again. */
  mayRepeat: () => boolean;
}

interface Sighting {
  attempt: Attempt;
  shown: GatewayPayment;
}

/**
 * Takes a reservation's payment one step on from whatever is stored. Only a committed intent is ever
 * confirmed, and an intent can succeed once: that is why no number of calls can charge twice.
 */
export async function advancePayment(
  dependencies: Dependencies,
  id: string,
  rules: TryRules,
): Promise<PaymentProgress> {
  const { store, breaker } = dependencies;
  const state = await readPaymentState(store.db, id);
  const { reservation, attempt, waitStatus } = state;
  refuseIfCancelled(reservation);
  if (waitStatus === 'OPEN' || (waitStatus === null && reservation.paymentMethod === 'external')) {
    return transact(store, SYSTEM, (change) => awaitPayer(change, id, null));
  }
  if (isSettled(reservation)) return SETTLED;

  const mustStop = mustStopCharging(state, store.clock());
  if (mustStop && attempt?.status !== 'OPEN') {
    const wasUpToPayer = reservation.paymentMethod !== 'card';
    return transact(store, SYSTEM, (change) =>
      endUnpaid(change, id, wasUpToPayer ? 'payment_expired' : 'gateway_unavailable'),
    );
  }

  const sighting = await breaker.guard(async (markHealthy): Promise<Sighting | undefined> => {
    if (attempt?.status !== 'OPEN') return beginAttempt(dependencies, state, rules, markHealthy);
    const shown = await dependencies.gateway.fetchPayment(attempt.gatewayId);
    if (shown.state === 'paid' || shown.state === 'void') return { attempt, shown };
    if (mustStop) return { attempt, shown: await dependencies.gateway.voidPayment(attempt.gatewayId) };
    if (shown.state !== 'unconfirmed' || !rules.mayRepeat()) return { attempt, shown };
    return { attempt, shown: await confirm(dependencies, reservation, attempt, markHealthy) };
  }, state.breaker);

  // A twin or a cancellation got in first, so what is stored has changed.
  if (!sighting) return advancePayment(dependencies, id, rules);
  return (await conclude(dependencies, sighting, mustStop)) ?? advancePayment(dependencies, id, rules);
}

/** Returns nothing if the attempt has ended without settling the reservation. */
async function conclude(
  { store }: Dependencies,
  { attempt, shown }: Sighting,
  mustStop: boolean,
): Promise<PaymentProgress | undefined> {
  if (shown.state === 'paid' || shown.state === 'void') {
    const reservation = await transact(store, GATEWAY, (change) =>
      recordAttemptResult(change, attempt, shown, { wakeSaga: false }),
    );
    return isSettled(reservation) ? SETTLED : undefined;
  }
  if (mustStop) return UNKNOWN;
  if (shown.state === 'declined') throw new Refusal('card_declined', 'The card was declined.');
  if (shown.state !== 'needs_payer') return UNKNOWN;
  return transact(store, SYSTEM, (change) => awaitPayer(change, attempt.reservationId, shown.payerUrl));
}

async function beginAttempt(
  dependencies: Dependencies,
  state: PaymentState,
  { isFirstTry }: TryRules,
  markHealthy: () => void,
): Promise<Sighting | undefined> {
  const { reservation } = state;
  const plan = planAttempt(state);
  if (isFirstTry) dependencies.budget.noteFirstAttempt();
  const isCard = reservation.paymentMethod === 'card';
  const created = await (isCard ? createIntent : openCheckout)(dependencies, reservation, plan);
  if (!isCard) markHealthy();
  const attempt = await transact(dependencies.store, SYSTEM, (change) =>
    commitAttempt(change, plan, created),
  );
  if (!attempt) return undefined;
  return {
    attempt,
    shown: isCard ? await confirm(dependencies, reservation, attempt, markHealthy) : created,
  };
}

function createIntent(
  { gateway }: Dependencies,
  { paymentToken }: Reservation,
  plan: PlannedAttempt,
): Promise<GatewayPayment> {
  return gateway.createIntent({ ...plan, token: paymentToken ?? '' }).catch(rethrowRejectionAsDecline);
}

function rethrowRejectionAsDecline(failure: unknown): never {
  if (!(failure instanceof ProviderRejection)) throw failure;
  throw new Refusal('card_declined', `The gateway refused the payment (${failure.code}).`);
}

export function openCheckout(
  { gateway, store }: Dependencies,
  reservation: Reservation,
  plan: PlannedAttempt,
): Promise<GatewayPayment> {
  const description = `Parking at ${reservation.lotName}, booking ${reservation.code}`;
  return gateway.openCheckout({ ...plan, description, returnUrl: privateLink(store.settings, reservation) });
}

async function confirm(
  { gateway, store }: Dependencies,
  reservation: Reservation,
  { id: attemptId, gatewayId }: Attempt,
  markHealthy: () => void,
): Promise<GatewayPayment> {
  try {
    const returnUrl = privateLink(store.settings, reservation);
    const shown = await gateway.confirmIntent({ attemptId, intentId: gatewayId, returnUrl });
    markHealthy();
    return shown;
  } catch (failure) {
    // This key will replay its error for ever. Only a confirmed void makes room for another intent.
    if (failure instanceof ProviderOutage && failure.kind === 'replayed')
      return gateway.voidPayment(gatewayId);
    return rethrowRejectionAsDecline(failure);
  }
}
