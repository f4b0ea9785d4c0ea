import { after } from '../../src/domain/clock.js';
import { isFailingFast, type BreakerState } from '../../src/domain/payments/breaker-state.js';

export interface BreakerSettings {
  failureThreshold: number;
  openForMs: number;
  /** After this a trial is presumed to have died with its process. */
  trialForMs: number;
}

/** What a call showed about the gateway. A successful read, a replayed error or an in-flight 409 shows nothing. */
export type Evidence = 'healthy' | 'outage' | 'none';

/** Takes the one trial, if the breaker has been open long enough. Otherwise nothing changes. */
export function admitTrial(current: BreakerState, now: Date, { trialForMs }: BreakerSettings): BreakerState {
  if (current.state === 'CLOSED' || isFailingFast(current, now)) return current;
  return {
    ...current,
    state: 'HALF_OPEN',
    generation: current.generation + 1,
    blockedUntil: after(now, trialForMs),
  };
}

/** Applies the result of a call that was admitted in `generation`. Calls from before the last transition do not count. */
export function applyEvidence(
  current: BreakerState,
  call: { generation: number; evidence: Evidence },
  now: Date,
  { failureThreshold, openForMs }: BreakerSettings,
): BreakerState {
  if (call.generation !== current.generation) return current;
  const isTrial = current.state === 'HALF_OPEN';
  const generation = current.generation + 1;
  switch (call.evidence) {
    case 'healthy':
      if (isTrial) return { state: 'CLOSED', failures: 0, generation, blockedUntil: null };
      return current.failures === 0 ? current : { ...current, failures: 0 };
    case 'outage': {
      const failures = current.failures + 1;
      if (!isTrial && failures < failureThreshold) return { ...current, failures };
      return { state: 'OPEN', failures, generation, blockedUntil: after(now, openForMs) };
    }
    case 'none':
      // The trial proved nothing, so the next caller may have it.
      return isTrial ? { ...current, generation, blockedUntil: null } : current;
  }
}
