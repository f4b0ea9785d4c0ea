import type { Store } from '../src/domain/store.js';
import type { StripeGateway } from '../src/providers/stripe/gateway.js';
import type { CircuitBreaker } from './resilience/circuit-breaker.js';
import type { RetryBudget } from './resilience/retry-budget.js';
import type { Backoff, Random } from './resilience/retry-policy.js';

export interface Dependencies {
  store: Store;
  gateway: StripeGateway;
  breaker: Pick<CircuitBreaker, 'guard'>;
  budget: Pick<RetryBudget, 'noteFirstAttempt' | 'trySpend'>;
  random: Random;
  /** The pace of work that has no caller waiting and no attempt limit. */
  patience: Backoff;
}

/** Enough to ask the gateway and apply its answer. */
export type GatewayAccess = Pick<Dependencies, 'store' | 'gateway' | 'breaker'>;
