import fc from 'fast-check';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';
import { describe, expect, test } from 'vitest';
import { BreakerOpen } from '../../activities/resilience/circuit-breaker.js';
import { RetryBudget } from '../../activities/resilience/retry-budget.js';
import {
  decideRetry,
  fullJitterMs,
  GATEWAY_RETRIES,
  patientDelayMs,
} from '../../activities/resilience/retry-policy.js';
import { Refusal } from '../../src/domain/refusal.js';
import { ProviderOutage, ProviderRejection } from '../../src/providers/failures.js';

const OUTAGE = new ProviderOutage('unavailable', 'Stripe answered 503');
const ENDLESS_BUDGET = { trySpend: () => true };
const ALMOST_ONE = () => 1 - Number.EPSILON;

function seeded(seed: number) {
  const generator = xoroshiro128plus(seed);
  generator.jump();
  return () => uniformFloat64(generator);
}

/** The decisions about a call that fails every time, up to the one that stops it. */
function decisionsFor(failure: unknown, random = seeded(1), budget = ENDLESS_BUDGET) {
  const decisions = [];
  do decisions.push(decideRetry(GATEWAY_RETRIES, { attempt: decisions.length + 1, failure, random, budget }));
  while ('retryInMs' in decisions.at(-1)!);
  return decisions;
}

function newBudget() {
  const time = { nowMs: 0 };
  const budget = new RetryBudget(() => new Date(time.nowMs));
  const noteFirstAttempts = (count: number) => Array.from({ length: count }, () => budget.noteFirstAttempt());
  return { time, budget, noteFirstAttempts };
}

describe('the retry policy', () => {
  test('makes four attempts, under a ceiling that doubles from 200 ms', () => {
    expect(decisionsFor(OUTAGE, ALMOST_ONE)).toEqual([
      { retryInMs: 199 },
      { retryInMs: 399 },
      { retryInMs: 799 },
      { stop: 'attempts_used' },
    ]);
  });

  test('repeats its delays for one seed, and gives other delays for another', () => {
    expect(decisionsFor(OUTAGE, seeded(7))).toEqual(decisionsFor(OUTAGE, seeded(7)));
    expect(decisionsFor(OUTAGE, seeded(7))).not.toEqual(decisionsFor(OUTAGE, seeded(8)));
  });

  test('spreads callers that failed together evenly over the whole interval', () => {
    const random = seeded(2);
    const delays = Array.from({ length: 4000 }, () => fullJitterMs(GATEWAY_RETRIES, 2, random));

    for (const quarter of [0, 1, 2, 3]) {
      const callers = delays.filter((delayMs) => Math.floor(delayMs / 100) === quarter);
      expect(Math.abs(callers.length - 1000)).toBeLessThan(100);
    }
  });

  test('caps the ceiling at five seconds, however many attempts have failed', () => {
    const ceilings = [5, 6, 7, 5000].map((attempt) => fullJitterMs(GATEWAY_RETRIES, attempt, ALMOST_ONE));

    expect(ceilings).toEqual([3199, 4999, 4999, 4999]);
  });

  test('honours Retry-After, and stops rather than keep a caller beyond the cap', () => {
    expect(decisionsFor(new ProviderOutage('rate_limited', '429', 2000))[0]).toEqual({ retryInMs: 2000 });
    expect(decisionsFor(new ProviderOutage('rate_limited', '429', 60_000))).toEqual([
      { stop: 'asked_to_wait' },
    ]);
  });

  test.each([
    ['a decline', new Refusal('card_declined', 'The card was declined.')],
    ['a rejected request', new ProviderRejection('amount_too_small', 'Stripe answered 400')],
    [
      'an open breaker',
      new BreakerOpen({ state: 'OPEN', failures: 5, generation: 1, blockedUntil: new Date(9) }, new Date(0)),
    ],
    ['a bug', new TypeError('undefined is not a function')],
  ])('does not retry %s, and spends no budget on it', (_name, failure) => {
    const { budget } = newBudget();

    expect(decisionsFor(failure, seeded(1), budget)).toEqual([{ stop: 'not_transient' }]);
    expect(budget.remaining()).toBe(10);
  });

  test('makes patient work wait as long as it is asked to, up to 15 minutes, and never spin', () => {
    const delayAfter = (failure: Error) =>
      patientDelayMs({ baseMs: 1000, capMs: 30_000 }, 1, failure, () => 0);

    expect(delayAfter(OUTAGE)).toBe(1000);
    expect(delayAfter(new ProviderOutage('rate_limited', '429', 60_000))).toBe(60_000);
    expect(delayAfter(new ProviderOutage('rate_limited', '429', 86_400_000))).toBe(900_000);
  });
});

describe('the retry budget', () => {
  test.each([
    [1, 3],
    [20, 10],
    [1000, 200],
  ])('lets %i calls that all fail make %i retries', (calls, expected) => {
    const { budget } = newBudget();
    const random = seeded(3);

    const decisions = Array.from({ length: calls }, () => {
      budget.noteFirstAttempt();
      return decisionsFor(OUTAGE, random, budget);
    });

    expect(decisions.flat().filter((decision) => 'retryInMs' in decision)).toHaveLength(expected);
  });

  test('stops retries once spent, and is whole again ten seconds later', () => {
    const { time, budget } = newBudget();
    while (budget.trySpend());

    time.nowMs = 9999;
    expect(decisionsFor(OUTAGE, seeded(1), budget)).toEqual([{ stop: 'budget_spent' }]);
    time.nowMs = 10_000;
    expect(budget.remaining()).toBe(10);
  });

  test('grants a retry exactly when the last ten seconds have room for it', () => {
    const steps = fc.array(fc.record({ waitMs: fc.nat(6000), firsts: fc.nat(80), wanted: fc.nat(15) }), {
      maxLength: 12,
    });
    const property = fc.property(steps, (plan) => {
      const { time, budget, noteFirstAttempts } = newBudget();
      const past: { atMs: number; firsts: number; retries: number }[] = [];
      for (const { waitMs, firsts, wanted } of plan) {
        time.nowMs += waitMs;
        noteFirstAttempts(firsts);
        const recent = past.filter(({ atMs }) => time.nowMs - atMs < 10_000);
        const allowed = Math.max(10, Math.floor(recent.reduce((sum, step) => sum + step.firsts, firsts) / 5));
        const room = Math.max(0, allowed - recent.reduce((sum, step) => sum + step.retries, 0));

        const retries = Array.from({ length: wanted }).filter(() => budget.trySpend()).length;

        expect(retries).toBe(Math.min(wanted, room));
        past.push({ atMs: time.nowMs, firsts, retries });
      }
    });
    fc.assert(property, { seed: 2 });
  });
});
