import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { RetryBudget } from '../../activities/resilience/retry-budget.js';
import { ATTENTION_KINDS } from '../domain/attention/kinds.js';
import { countOpenAttention, readUnfinished } from '../domain/attention/vital-signs.js';
import { SECOND_MS } from '../domain/clock.js';
import { readOutboxLag } from '../domain/messages/outbox.js';
import { readGatewayHealth } from '../domain/payments/breaker-state.js';
import type { Store } from '../domain/store.js';
import type { TimelineType } from '../domain/timeline.js';

export interface Metrics {
  noteRequest: (labels: { method: string; route: string; status: number }, durationMs: number) => void;
  noteRetry: (isAllowed: boolean) => void;
  /** In Prometheus's text format. */
  scrape: (budget: RetryBudget) => Promise<string>;
}

export const METRICS_CONTENT_TYPE: string = Registry.PROMETHEUS_CONTENT_TYPE;

/** Shown from zero, or Prometheus would miss the first of each. */
const OUTCOMES: TimelineType[] = [
  'reservation.held',
  'reservation.completed',
  'reservation.pay_at_gate',
  'reservation.cancelled',
  'payment.try_failed',
  'refund.succeeded',
  'refund.failed',
  'ticket.decided',
];

let processMetrics: Registry | undefined;

/** Counters are this process's own. Gauges are read from PostgreSQL at each scrape, so all processes show the same. */
export function createMetrics(store: Store): Metrics {
  const registry = new Registry();
  const registers = [registry];
  const events = new Counter({
    name: 'holdfast_events_total',
    help: 'Timeline entries committed',
    labelNames: ['type'],
    registers,
  });
  const retries = new Counter({
    name: 'holdfast_gateway_retries_total',
    help: 'Gateway retries that the budget allowed or refused',
    labelNames: ['budget'],
    registers,
  });
  const requests = new Histogram({
    name: 'holdfast_request_duration_seconds',
    help: 'Time to answer an HTTP request',
    labelNames: ['method', 'route', 'status'],
    buckets: [0.01, 0.05, 0.25, 1, 5],
    registers,
  });
  for (const type of OUTCOMES) events.inc({ type }, 0);
  for (const budget of ['allowed', 'refused']) retries.inc({ budget }, 0);
  store.commits.on('commit', ({ noted }) => noted.forEach(({ type }) => events.inc({ type })));

  return {
    noteRequest: (labels, durationMs) => requests.observe(labels, durationMs / SECOND_MS),
    noteRetry: (isAllowed) => retries.inc({ budget: isAllowed ? 'allowed' : 'refused' }),
    async scrape(budget) {
      // Begun by the first scrape, so that a process that nobody watches pays nothing for them.
      if (!processMetrics) collectDefaultMetrics({ register: (processMetrics = new Registry()) });
      return Registry.merge([registry, await readGauges(store, budget), processMetrics]).metrics();
    },
  };
}

async function readGauges({ db, clock }: Store, budget: RetryBudget): Promise<Registry> {
  const registry = new Registry();
  const gauge = (name: string, help: string, ...labelNames: string[]): Gauge =>
    new Gauge({ name: `holdfast_${name}`, help, labelNames, registers: [registry] });
  gauge('retry_budget_remaining', 'Gateway retries that this process may make now').set(budget.remaining());

  const now = clock();
  const state = await Promise.all([
    readGatewayHealth(db, now),
    readOutboxLag(db),
    readUnfinished(db),
    countOpenAttention(db),
  ]).catch(() => undefined);
  gauge('database_up', 'Whether PostgreSQL answered this scrape').set(state ? 1 : 0);
  if (!state) return registry;

  const [{ breaker }, lanes, unfinished, attention] = state;
  const ageOf = (since: Date | null): number => Math.max(0, (+now - +(since ?? now)) / SECOND_MS);

  const breakerState = gauge('breaker_state', "1 for the state of the gateway's circuit breaker", 'state');
  for (const name of ['CLOSED', 'OPEN', 'HALF_OPEN'])
    breakerState.set({ state: name }, Number(name === breaker));

  const pending = gauge('outbox_pending', 'Outbox entries not yet delivered', 'channel');
  const lag = gauge('outbox_lag_seconds', 'Age of the oldest outbox entry not yet delivered', 'channel');
  for (const lane of lanes) {
    pending.set({ channel: lane.channel }, lane.pending);
    lag.set({ channel: lane.channel }, ageOf(lane.oldestAt));
  }

  const open = gauge(
    'unfinished',
    'Holds not begun, unknown payments, refunds under way and open waits',
    'kind',
  );
  const oldest = gauge('unfinished_oldest_seconds', 'Age of the oldest of each kind', 'kind');
  for (const { kind, count, oldestAt } of unfinished) {
    open.set({ kind }, count);
    oldest.set({ kind }, ageOf(oldestAt));
  }

  const items = gauge('attention_open', 'Items that need a person', 'kind');
  for (const kind of ATTENTION_KINDS)
    items.set({ kind }, attention.find((row) => row.kind === kind)?.count ?? 0);
  return registry;
}
