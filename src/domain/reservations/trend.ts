import { sql } from 'kysely';
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../clock.js';
import type { Store } from '../store.js';

export const TREND_OUTCOMES = ['paid', 'payAtGate', 'underWay', 'failed', 'cancelled'] as const;
export type TrendOutcome = (typeof TREND_OUTCOMES)[number];

export interface Trend {
  stepMs: number;
  /** Oldest first. The last one holds the present moment. */
  steps: Record<TrendOutcome, number>[];
}

/** Counting only the latest reservations keeps the cost the same in a store of any size. */
export const TREND_RESERVATIONS = 1000;
const STEPS = 30;
const FINEST_STEP_MS = 10 * SECOND_MS;
const STEP_SIZES_MS = [FINEST_STEP_MS, MINUTE_MS, 4 * MINUTE_MS, 12 * MINUTE_MS, HOUR_MS, 4 * HOUR_MS];

/** How the latest reservations stand, by when they were made, in the finest steps that cover them. */
export async function readTrend({ db, clock }: Store): Promise<Trend> {
  const { rows } = await sql<{ atMs: number; outcome: TrendOutcome; count: number }>`
    select floor(date_part('epoch', created_at) * 1000 / ${FINEST_STEP_MS}) * ${FINEST_STEP_MS} as at_ms,
      case when status = 'COMPLETED' then 'paid' when status = 'PAY_AT_GATE' then 'payAtGate'
        when status <> 'CANCELLED' then 'underWay' when reason = 'cancelled' then 'cancelled' else 'failed'
      end as outcome, count(*)::int
    from (select created_at, status, reason from reservations order by seq desc limit ${TREND_RESERVATIONS}) latest
    group by 1, 2`.execute(db);

  const nowMs = clock().getTime();
  const stepsAgo = (atMs: number, stepMs: number): number =>
    Math.max(0, Math.floor(nowMs / stepMs) - Math.floor(atMs / stepMs));
  const oldestMs = Math.min(nowMs, ...rows.map(({ atMs }) => atMs));
  const stepMs = STEP_SIZES_MS.find((size) => stepsAgo(oldestMs, size) < STEPS) ?? DAY_MS;
  const steps = Array.from({ length: STEPS }, () => {
    return { paid: 0, payAtGate: 0, underWay: 0, failed: 0, cancelled: 0 };
  });
  for (const { atMs, outcome, count } of rows) {
    const step = steps[STEPS - 1 - stepsAgo(atMs, stepMs)];
    if (step) step[outcome] += count;
  }
  return { stepMs, steps };
}
