import type { VNode } from 'preact';
import { listAttention } from '../../domain/attention/items.js';
import { MINUTE_MS, SECOND_MS } from '../../domain/clock.js';
import { readOutboxLag } from '../../domain/messages/outbox.js';
import { readGatewayHealth, type GatewayHealth } from '../../domain/payments/breaker-state.js';
import { readTrend } from '../../domain/reservations/trend.js';
import type { StaffPage, StaffVisit } from '../http/staff.js';
import { duration, plural, words } from '../ui/format.js';
import { ConsoleLayout } from '../ui/layouts.js';
import { Card, Countdown, Facts, Live, Stat } from '../ui/parts.js';
import { TrendChart } from './trend-chart.js';

export const healthPage: StaffPage = {
  path: '/console/health',
  permission: 'readOperations',
  view: showHealth,
};

async function showHealth({ store, now }: StaffVisit): Promise<VNode> {
  const [gateway, lanes, attention, trend] = await Promise.all([
    readGatewayHealth(store.db, now),
    readOutboxLag(store.db),
    listAttention(store.db, { status: 'open', limit: 50 }),
    readTrend(store),
  ]);
  const ageMs = ({ oldestAt }: { oldestAt: Date }): number => now.getTime() - oldestAt.getTime();
  const lagMs = Math.max(0, ...lanes.map(ageMs));
  const waiting = lanes.reduce((total, { pending }) => total + pending, 0);
  const open = attention.data.length;
  return (
    <ConsoleLayout
      title="Health"
      lead="The gateway, the outbox and how bookings are ending. Updates by itself."
    >
      <Live id="health" everyMs={3 * SECOND_MS}>
        <div class="stats">
          <BreakerStat gateway={gateway} />
          <Stat label="Outbox lag" value={duration(lagMs)} tone={lagMs < MINUTE_MS ? 'good' : 'warn'}>
            {waiting === 0 ? 'Everything is delivered' : `${waiting} waiting`}
          </Stat>
          <Stat
            label="Needs a person"
            value={`${open}${attention.nextCursor ? '+' : ''}`}
            tone={open > 0 ? 'warn' : 'good'}
          >
            <a href="/console/attention">Open the queue</a>
          </Stat>
        </div>
        <TrendChart trend={trend} />
        {lanes.length > 0 && (
          <Card title="Waiting in the outbox">
            <Facts
              of={Object.fromEntries(
                lanes.map((lane) => [
                  words(lane.channel),
                  `${lane.pending}, the oldest for ${duration(ageMs(lane))}`,
                ]),
              )}
            />
          </Card>
        )}
      </Live>
    </ConsoleLayout>
  );
}

export function BreakerStat({
  gateway: { breaker, consecutiveFailures, retryAt },
}: {
  gateway: GatewayHealth;
}): VNode {
  const tone = ({ CLOSED: 'good', OPEN: 'bad', HALF_OPEN: 'warn' } as const)[breaker];
  return (
    <Stat label="Gateway breaker" value={words(breaker)} tone={tone}>
      {breaker === 'CLOSED' &&
        (consecutiveFailures > 0
          ? `${plural(consecutiveFailures, 'failure')} in a row`
          : 'Payments go through')}
      {breaker === 'HALF_OPEN' && 'One trial payment decides'}
      {breaker === 'OPEN' && retryAt && (
        <>
          Failing fast for <Countdown until={retryAt} />
        </>
      )}
    </Stat>
  );
}
