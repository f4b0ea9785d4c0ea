import { ActivityFailure, ApplicationFailure, isCancellation } from '@temporalio/workflow';
import { REFUSAL } from '../activities/options.js';
import type { Reason } from '../src/domain/db/schema.js';

const UNPAID: Reason[] = ['card_declined', 'payment_expired', 'gateway_unavailable', 'not_paid'];

/** Why a failure ends the reservation. An outage or a bug gives no reason. */
export function reasonToCancel(failure: unknown): Reason | undefined {
  if (isCancellation(failure)) return 'cancelled';
  const cause = failure instanceof ActivityFailure ? failure.cause : failure;
  if (!(cause instanceof ApplicationFailure) || cause.type !== REFUSAL) return undefined;
  return UNPAID.find((reason) => reason === cause.details?.[0]) ?? 'cancelled';
}
