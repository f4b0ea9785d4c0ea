import type { Books } from '../../sandbox/types.js';
import type { OnProgress } from '../local/progress.js';
import type { Evidence } from './checker/evidence.js';
import { countBy } from './checker/groups.js';
import { check, RULES, type Violation } from './checker/index.js';

export interface RunOptions {
  seed: number;
  payments: number;
  onProgress: OnProgress;
  /** Where to keep the processes' logs. */
  logFolder?: string;
}

/** A row of the table. One without `isMet` only informs. */
export interface Finding {
  what: string;
  expected?: string;
  observed: string | number;
  isMet?: boolean;
  /** Depends on the machine's speed, so missing it is no violation. */
  isTarget?: boolean;
}

export interface Outcome {
  evidence: Evidence;
  faultHits: Books['faultHits'];
  /** What this run expects beyond the promises. */
  findings: Finding[];
}

export interface Report {
  run: string;
  seed: number;
  payments: number;
  /** Reservations whose confirm the sandbox received. */
  reachedGateway: number;
  maxChargesPerReservation: number;
  maxChargesPerKey: number;
  endStates: Record<string, number>;
  faultHits: Record<string, number>;
  seconds: number;
  findings: Finding[];
  violations: Violation[];
}

export function judge(
  about: Pick<Report, 'run' | 'seed' | 'payments' | 'seconds'>,
  { evidence, faultHits, findings }: Outcome,
): Report {
  const { charges, confirms } = evidence.books;
  const most = (counts: Record<string, number>): number => Math.max(0, ...Object.values(counts));
  const figures = {
    reachedGateway: countReached(confirms),
    maxChargesPerReservation: most(countBy(charges, ({ reservationId }) => reservationId)),
    maxChargesPerKey: most(countBy(charges, ({ idempotencyKey }) => idempotencyKey)),
    endStates: countBy(evidence.reservations, ({ status }) => status),
    faultHits: Object.fromEntries(Object.entries(faultHits).filter(([, hits]) => hits > 0)),
  };
  const broken = check(evidence);
  const brokenByRule = countBy(broken, ({ rule }) => rule);
  const unmet = findings
    .filter(({ isMet, isTarget }) => isMet === false && !isTarget)
    .map(({ what, expected, observed }) => ({
      rule: what,
      detail: `Expected ${expected}, saw ${observed}.`,
    }));

  return {
    ...about,
    ...figures,
    findings: [
      ...RULES.map((rule) => atMost(`${rule}: violations`, 0, brokenByRule[rule] ?? 0)),
      atMost('Most charges for one reservation', 1, figures.maxChargesPerReservation),
      atMost('Most charges for one key', 1, figures.maxChargesPerKey),
      ...findings,
      ...tally('Ended', figures.endStates),
      ...tally(
        'Attention:',
        countBy(evidence.attention, ({ kind }) => kind),
      ),
      ...tally('Hit by', figures.faultHits),
    ],
    violations: [...broken, ...unmet],
  };
}

export function countReached(confirms: Books['confirms']): number {
  return Object.keys(countBy(confirms, ({ reservationId }) => reservationId)).length;
}

export function atMost(what: string, limit: number, observed: number): Finding {
  return { what, expected: limit === 0 ? '0' : `at most ${limit}`, observed, isMet: observed <= limit };
}

export function atLeast(what: string, limit: number, observed: number): Finding {
  return { what, expected: `at least ${limit}`, observed, isMet: observed >= limit };
}

export function tally(prefix: string, counts: Record<string, number>): Finding[] {
  return Object.entries(counts)
    .sort(([one], [other]) => one.localeCompare(other))
    .map(([name, observed]) => ({ what: `${prefix} ${name}`, observed }));
}
