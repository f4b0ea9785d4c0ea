import fc from 'fast-check';
import { expect, test } from 'vitest';
import { admitTrial, applyEvidence, type Evidence } from '../../activities/resilience/breaker-transitions.js';
import type { BreakerState } from '../../src/domain/payments/breaker-state.js';

const SETTINGS = { failureThreshold: 3, openForMs: 30_000, trialForMs: 16_000 };

const Step = fc.oneof(
  { weight: 4, arbitrary: fc.constant({ begin: true as const }) },
  {
    weight: 4,
    arbitrary: fc.record({
      end: fc.nat(),
      evidence: fc.constantFrom<Evidence>('outage', 'outage', 'outage', 'healthy', 'none'),
    }),
  },
  { weight: 1, arbitrary: fc.record({ waitMs: fc.constantFrom(1, 14_000, 15_999, 16_000, 29_999, 30_000) }) },
);

/** The rules again, told by which calls still count instead of by generations. */
class Model {
  state: BreakerState['state'] = 'CLOSED';
  #failuresInARow = 0;
  #refusesUntilMs = 0;
  #counted = new Set<object>();

  admits(call: object, nowMs: number) {
    if (this.state !== 'CLOSED') {
      if (nowMs < this.#refusesUntilMs) return false;
      this.#become('HALF_OPEN', nowMs + SETTINGS.trialForMs);
    }
    this.#counted.add(call);
    return true;
  }

  hears(call: object, evidence: Evidence, nowMs: number) {
    if (!this.#counted.has(call)) return;
    const isTrial = this.state === 'HALF_OPEN';
    if (evidence !== 'none') this.#failuresInARow = evidence === 'outage' ? this.#failuresInARow + 1 : 0;
    if (evidence === 'outage' && (isTrial || this.#failuresInARow === SETTINGS.failureThreshold)) {
      this.#become('OPEN', nowMs + SETTINGS.openForMs);
    } else if (isTrial) this.#become(evidence === 'healthy' ? 'CLOSED' : 'HALF_OPEN', 0);
  }

  #become(state: BreakerState['state'], refusesUntilMs: number) {
    this.state = state;
    this.#refusesUntilMs = refusesUntilMs;
    this.#counted.clear();
  }
}

test('follows its rules, by four transitions only, however calls overlap and time passes', () => {
  const transitions = new Set<string>();
  const property = fc.property(fc.array(Step, { minLength: 40, maxLength: 120 }), (steps) => {
    const model = new Model();
    const inFlight: { generation: number }[] = [];
    let breaker: BreakerState = { state: 'CLOSED', failures: 0, generation: 0, blockedUntil: null };
    let nowMs = 0;

    for (const step of steps) {
      const before: BreakerState = breaker;
      if ('waitMs' in step) nowMs += step.waitMs;
      else if ('begin' in step) {
        breaker = admitTrial(before, new Date(nowMs), SETTINGS);
        const call = { generation: breaker.generation };
        const isAdmitted = before.state === 'CLOSED' || breaker !== before;
        expect(isAdmitted).toBe(model.admits(call, nowMs));
        if (isAdmitted) inFlight.push(call);
      } else if (inFlight.length > 0) {
        const call = inFlight.splice(step.end % inFlight.length, 1)[0]!;
        breaker = applyEvidence(before, { ...call, evidence: step.evidence }, new Date(nowMs), SETTINGS);
        model.hears(call, step.evidence, nowMs);
      }
      expect(breaker.state).toBe(model.state);
      if (breaker.state !== before.state) transitions.add(`${before.state} > ${breaker.state}`);
    }
  });

  fc.assert(property, { seed: 2, numRuns: 200 });

  expect(transitions).toEqual(
    new Set(['CLOSED > OPEN', 'OPEN > HALF_OPEN', 'HALF_OPEN > OPEN', 'HALF_OPEN > CLOSED']),
  );
});
