import type { VNode } from 'preact';
import {
  TREND_OUTCOMES,
  TREND_RESERVATIONS,
  type Trend,
  type TrendOutcome,
} from '../../domain/reservations/trend.js';
import { duration, plural, words } from '../ui/format.js';
import { Card, Empty } from '../ui/parts.js';

type Counts = Record<TrendOutcome, number>;

const BAR_GAP = 0.2;

export function TrendChart({ trend: { steps, stepMs } }: { trend: Trend }): VNode {
  const peak = Math.max(...steps.map((counts) => sum(Object.values(counts))));
  const span = duration(steps.length * stepMs);
  return (
    <Card
      title="Outcomes"
      aside={
        <p class="muted small">
          The latest {plural(TREND_RESERVATIONS, 'booking')} at most, by when they were made
        </p>
      }
    >
      {peak === 0 ? (
        <Empty icon="pulse" title="No recent bookings">
          The chart starts with the next one.
        </Empty>
      ) : (
        <>
          <div class="chart">
            <p class="muted small">
              {plural(peak, 'booking')} in {duration(stepMs)}
            </p>
            <svg
              viewBox={`0 0 ${steps.length} ${peak}`}
              preserveAspectRatio="none"
              role="img"
              aria-label={`Outcomes over the last ${span}. Their totals follow.`}
            >
              {steps.map((counts, index) => (
                <Bar counts={counts} x={index} floor={peak} />
              ))}
            </svg>
            <p class="spread muted small">
              <span>{span} ago</span> <span>now</span>
            </p>
          </div>
          <ul class="legend">
            {TREND_OUTCOMES.map((outcome) => (
              <li data-outcome={outcome}>
                {words(outcome)} <strong>{sum(steps.map((counts) => counts[outcome]))}</strong>
              </li>
            ))}
          </ul>
        </>
      )}
    </Card>
  );
}

function Bar({ counts, x, floor }: { counts: Counts; x: number; floor: number }): VNode {
  const present = TREND_OUTCOMES.filter((outcome) => counts[outcome] > 0);
  return (
    <>
      {present.map((outcome, index) => (
        <rect
          data-outcome={outcome}
          x={x + BAR_GAP / 2}
          y={floor - sum(present.slice(0, index + 1).map((below) => counts[below]))}
          width={1 - BAR_GAP}
          height={counts[outcome]}
        >
          <title>{`${words(outcome)}: ${counts[outcome]}`}</title>
        </rect>
      ))}
    </>
  );
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0);
}
