import { activityInfo, ApplicationFailure, heartbeat } from '@temporalio/activity';
import { ProviderOutage, ProviderRejection } from '../../src/providers/failures.js';
import type { Dependencies } from '../dependencies.js';
import { BreakerOpen } from './circuit-breaker.js';
import { decideRetry, GATEWAY_RETRIES, patientDelayMs } from './retry-policy.js';

const HEARTBEAT_EVERY_MS = 3000;

/** The gateway answered, but not yet with anything final. */
export class NotSettledYet extends Error {
  override readonly name = 'NotSettledYet';
}

export function isGatewayTrouble(failure: unknown): failure is Error {
  return [ProviderOutage, ProviderRejection, BreakerOpen, NotSettledYet].some(
    (kind) => failure instanceof kind,
  );
}

/** Fails this attempt and has Temporal make the next one after the delay. */
export function retryIn(delayMs: number, { name, message }: Error): ApplicationFailure {
  return ApplicationFailure.create({
    type: name,
    message,
    nextRetryDelay: Math.max(1, delayMs),
    category: 'BENIGN',
  });
}

/**
 * Runs a regular activity that never gives up. With `quickAtFirst` it gets the retry policy's
 * short delays, while the budget lasts, before it slows down.
 */
export async function patiently<T>(
  { random, budget, patience }: Dependencies,
  work: () => Promise<T>,
  { quickAtFirst = false } = {},
): Promise<T> {
  const { attempt } = activityInfo();
  const pulse = setInterval(heartbeat, HEARTBEAT_EVERY_MS);
  try {
    if (quickAtFirst && attempt === 1) budget.noteFirstAttempt();
    return await work();
  } catch (failure) {
    if (!isGatewayTrouble(failure)) throw failure;
    const quick = quickAtFirst && decideRetry(GATEWAY_RETRIES, { attempt, failure, random, budget });
    const isQuick = quick && 'retryInMs' in quick;
    throw retryIn(isQuick ? quick.retryInMs : patientDelayMs(patience, attempt, failure, random), failure);
  } finally {
    clearInterval(pulse);
  }
}
