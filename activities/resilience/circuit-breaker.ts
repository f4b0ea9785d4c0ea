import {
  changeBreaker,
  isFailingFast,
  readBreaker,
  type BreakerState,
} from '../../src/domain/payments/breaker-state.js';
import type { Store } from '../../src/domain/store.js';
import { ProviderOutage, type OutageKind } from '../../src/providers/failures.js';
import { admitTrial, applyEvidence, type BreakerSettings, type Evidence } from './breaker-transitions.js';

/** Answers that a healthy gateway gives. */
const ABOUT_ONE_CALL: OutageKind[] = ['replayed', 'in_flight', 'denied'];

/** A whole payment operation. It calls `markHealthy` once the gateway has answered the call that moves money. */
export type Operation<T> = (markHealthy: () => void) => Promise<T>;

/** Guards the gateway for all processes, through one row in PostgreSQL. A healthy call writes nothing. */
export class CircuitBreaker {
  /** Whether failures have been counted since the last success that this process knows of. */
  #hasSeenFailures = false;

  constructor(
    private readonly store: Pick<Store, 'db' | 'clock'>,
    private readonly settings: BreakerSettings,
    private readonly onTransition: (to: BreakerState) => void = () => undefined,
  ) {}

  /** Runs the operation, or throws `BreakerOpen`. Pass `seen` if the state came with another query. */
  async guard<T>(operation: Operation<T>, seen?: BreakerState): Promise<T> {
    const admitted = await this.#admit(seen ?? (await readBreaker(this.store.db)));
    if (admitted.failures > 0) this.#hasSeenFailures = true;
    let evidence: Evidence = 'none';
    try {
      return await operation(() => (evidence = 'healthy'));
    } catch (failure) {
      if (isOutage(failure)) evidence = 'outage';
      throw failure;
    } finally {
      await this.#report(admitted, evidence);
    }
  }

  async #admit(seen: BreakerState): Promise<BreakerState> {
    if (seen.state === 'CLOSED') return seen;
    const now = this.store.clock();
    if (isFailingFast(seen, now)) throw new BreakerOpen(seen, now);
    const { from, to } = await this.#change((current) => admitTrial(current, now, this.settings));
    if (to === from && to.state !== 'CLOSED') throw new BreakerOpen(to, now);
    return to;
  }

  async #report({ state, generation }: BreakerState, evidence: Evidence): Promise<void> {
    const isNews = evidence === 'outage' || (evidence === 'healthy' && this.#hasSeenFailures);
    if (state === 'CLOSED' && !isNews) return;
    const now = this.store.clock();
    const { to } = await this.#change((current) =>
      applyEvidence(current, { generation, evidence }, now, this.settings),
    );
    this.#hasSeenFailures = to.failures > 0;
  }

  async #change(transition: (current: BreakerState) => BreakerState): ReturnType<typeof changeBreaker> {
    const result = await changeBreaker(this.store.db, transition);
    if (result.to.state !== result.from.state) this.onTransition(result.to);
    return result;
  }
}

/** Nothing was sent. */
export class BreakerOpen extends Error {
  override readonly name = 'BreakerOpen';
  readonly retryAfterMs: number;

  constructor({ state, blockedUntil }: BreakerState, now: Date) {
    super('The circuit breaker is open, so the gateway was not called');
    // A trial usually ends long before it would expire.
    this.retryAfterMs = state === 'OPEN' && blockedUntil ? blockedUntil.getTime() - now.getTime() : 0;
  }
}

function isOutage(failure: unknown): boolean {
  return failure instanceof ProviderOutage && !ABOUT_ONE_CALL.includes(failure.kind);
}
