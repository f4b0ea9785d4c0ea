import type { Change } from '../change.js';
import type { PaymentAttempt } from '../db/schema.js';
import { commitAttempt, planAttempt, readPaymentState } from './attempts.js';
import type { GatewayCharge } from './gateway-facts.js';

/**
 * Takes a charge of just what a reservation owes as its payment attempt. A database restored from a backup has
 * forgotten the attempts made since, and would charge again once the gateway had forgotten their keys.
 */
export async function adoptCharge(
  change: Change,
  reservationId: string,
  { intentId, amountMinor, currency }: GatewayCharge,
): Promise<PaymentAttempt | undefined> {
  const plan = planAttempt(await readPaymentState(change.tx, reservationId));
  if (plan.amountMinor !== amountMinor || plan.currency !== currency) return undefined;
  return commitAttempt(
    change,
    plan,
    { gatewayId: intentId, intentId, state: 'paid', amountMinor, currency, payerUrl: null },
    ({ status }) => status !== 'CANCELLED',
  );
}
