import { SECOND_MS } from '../../domain/clock.js';
import { judge, type Outcome, type Report, type RunOptions } from './report.js';
import type { RunName } from './run-names.js';
import { crashPoints } from './runs/crash-points.js';
import { everything } from './runs/everything.js';
import { loseEngine } from './runs/lose-engine.js';
import { naive } from './runs/naive.js';
import { retryStorm } from './runs/retry-storm.js';
import { standard } from './runs/standard.js';

/** A run without a usual number of payments makes as many as it needs. */
const RUNS: Record<RunName, { play: (options: RunOptions) => Promise<Outcome>; usualPayments?: number }> = {
  standard: { play: standard, usualPayments: 1000 },
  everything: { play: everything, usualPayments: 300 },
  'crash-points': { play: crashPoints },
  'lose-engine': { play: loseEngine },
  'retry-storm': { play: retryStorm, usualPayments: 2000 },
  naive: { play: naive, usualPayments: 20 },
};

export function takesPayments(run: RunName): boolean {
  return RUNS[run].usualPayments !== undefined;
}

/** Plays one run and judges it. */
export async function runChaos(
  run: RunName,
  options: Omit<RunOptions, 'payments'> & { payments?: number },
): Promise<Report> {
  const { play, usualPayments } = RUNS[run];
  const { seed, payments = usualPayments } = options;
  const startedAt = performance.now();
  options.onProgress(`Run ${run}, seed ${seed}`);
  const outcome = await play({ ...options, payments: payments ?? 0 });
  const seconds = Math.round((performance.now() - startedAt) / SECOND_MS);
  return judge({ run, seed, payments: payments ?? outcome.evidence.reservations.length, seconds }, outcome);
}
