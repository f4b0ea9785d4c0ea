import type Stripe from 'stripe';
import { retryAfterMs } from '../calls.js';
import { ProviderOutage } from '../failures.js';
import { failureOf, isReplayed } from './errors.js';

/** The SDK takes any JSON without an `error` member for a success, even a proxy's 503. */
export async function answerTo<T>(request: Promise<Stripe.Response<T>>): Promise<Stripe.Response<T>> {
  const answer = await request;
  const { statusCode, headers } = answer.lastResponse;
  if (statusCode < 300) return answer;
  const kind = statusCode === 429 ? 'rate_limited' : 'unavailable';
  throw new ProviderOutage(kind, `Stripe answered ${statusCode}`, retryAfterMs(headers['retry-after']));
}

/**
 * A key that holds an error, or was used for another amount, would block the attempt for a day.
 * Nothing can pay what this makes until its id is committed, so going round the key is safe.
 */
export async function createUnpaid<T>(
  idempotencyKey: string,
  create: (options: Stripe.RequestOptions) => Promise<Stripe.Response<T>>,
): Promise<Stripe.Response<T>> {
  try {
    return await answerTo(create({ idempotencyKey }));
  } catch (error) {
    const failure = failureOf(error);
    if (!(failure instanceof ProviderOutage) || failure.kind !== 'replayed') throw error;
    return answerTo(create({}));
  }
}

/** A replayed answer shows the object as it was the first time. */
export function isStale(answer: Stripe.Response<object>): boolean {
  return isReplayed(answer.lastResponse.headers);
}
