import type { Database, Schema } from '../db/schema.js';

/** The gateway's circuit breaker, as all processes share it. */
export type BreakerState = Omit<Schema['breaker'], 'name'>;

export const BREAKER_COLUMNS = ['state', 'failures', 'generation', 'blockedUntil'] as const;

/** True while the breaker is open, or its one trial call is under way. */
export function isFailingFast({ blockedUntil }: BreakerState, now: Date): boolean {
  return blockedUntil !== null && now < blockedUntil;
}

export function readBreaker(db: Database): Promise<BreakerState> {
  return db.selectFrom('breaker').select(BREAKER_COLUMNS).executeTakeFirstOrThrow();
}

/** Applies a transition under the row's lock. Returning the same object means no change. */
export function changeBreaker(
  db: Database,
  transition: (current: BreakerState) => BreakerState,
): Promise<{ from: BreakerState; to: BreakerState }> {
  return db.transaction().execute(async (tx) => {
    const from = await tx.selectFrom('breaker').select(BREAKER_COLUMNS).forUpdate().executeTakeFirstOrThrow();
    const to = transition(from);
    if (to !== from) await tx.updateTable('breaker').set(to).execute();
    return { from, to };
  });
}

export interface GatewayHealth {
  breaker: BreakerState['state'];
  consecutiveFailures: number;
  /** When a call may next be tried, while calls are being refused. */
  retryAt: Date | null;
}

export async function readGatewayHealth(db: Database, now: Date): Promise<GatewayHealth> {
  const current = await readBreaker(db);
  const isBlocked = isFailingFast(current, now);
  return {
    breaker: current.state === 'OPEN' && !isBlocked ? 'HALF_OPEN' : current.state,
    consecutiveFailures: current.failures,
    retryAt: isBlocked ? current.blockedUntil : null,
  };
}
