import type { ActivityOptions, LocalActivityOptions, RetryPolicy } from '@temporalio/common';

/** The failure type of a definite "no". It is never retried, and is the only failure that starts compensation. */
export const REFUSAL = 'Refusal';

// No limit: an outage or a bug is no reason to give up on money. Gateway steps set each delay themselves.
const UNTIL_IT_WORKS: RetryPolicy = { initialInterval: '500ms', maximumInterval: '30s' };

export const DATABASE_STEP: LocalActivityOptions = {
  startToCloseTimeout: '30s',
  retry: UNTIL_IT_WORKS,
  localRetryThreshold: '1s',
};

export const FIRST_CHARGE: LocalActivityOptions = {
  startToCloseTimeout: '2m',
  retry: UNTIL_IT_WORKS,
  // Longer delays go to the server, which ends the workflow task and so lets a cancellation in.
  localRetryThreshold: '200ms',
};

export const GATEWAY_STEP: ActivityOptions = {
  startToCloseTimeout: '5m',
  // Tells a dead worker from a slow gateway.
  heartbeatTimeout: '10s',
  retry: UNTIL_IT_WORKS,
};
