import { ProviderOutage } from '../../src/providers/failures.js';
import type { RetryBudget } from './retry-budget.js';

/** Uniform in [0, 1). */
export type Random = () => number;

export interface Backoff {
  baseMs: number;
  capMs: number;
}

export interface RetryPolicy extends Backoff {
  maxAttempts: number;
}

export const GATEWAY_RETRIES: RetryPolicy = { maxAttempts: 4, baseMs: 200, capMs: 5000 };

export interface FailedAttempt {
  /** Counted from 1. */
  attempt: number;
  failure: unknown;
  random: Random;
  budget: Pick<RetryBudget, 'trySpend'>;
}

export type RetryDecision =
  { retryInMs: number } | { stop: 'not_transient' | 'attempts_used' | 'asked_to_wait' | 'budget_spent' };

/** Decides; never sleeps. Temporal does the sleeping, and adds no jitter of its own. */
export function decideRetry(
  policy: RetryPolicy,
  { attempt, failure, random, budget }: FailedAttempt,
): RetryDecision {
  if (!(failure instanceof ProviderOutage)) return { stop: 'not_transient' };
  if (attempt >= policy.maxAttempts) return { stop: 'attempts_used' };
  const { retryAfterMs = 0 } = failure;
  if (retryAfterMs > policy.capMs) return { stop: 'asked_to_wait' };
  if (!budget.trySpend()) return { stop: 'budget_spent' };
  return { retryInMs: Math.max(retryAfterMs, fullJitterMs(policy, attempt, random)) };
}

/** Anywhere from nothing to the exponential ceiling, so that callers who failed together do not return together. */
export function fullJitterMs({ baseMs, capMs }: Backoff, attempt: number, random: Random): number {
  return Math.floor(random() * Math.min(capMs, baseMs * 2 ** (attempt - 1)));
}

const LONGEST_RETRY_AFTER_MS = 15 * 60_000;

/** The delay for work that never gives up: what the failure asks for, plus jitter. */
export function patientDelayMs(backoff: Backoff, attempt: number, failure: unknown, random: Random): number {
  const askedMs =
    failure instanceof Error && 'retryAfterMs' in failure ? Number(failure.retryAfterMs ?? 0) : 0;
  return (
    Math.max(backoff.baseMs, Math.min(askedMs, LONGEST_RETRY_AFTER_MS)) +
    fullJitterMs(backoff, attempt, random)
  );
}
