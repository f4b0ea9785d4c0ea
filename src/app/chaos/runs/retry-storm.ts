import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND_MS } from '../../../domain/clock.js';
import { inArena, type Arena } from '../arena.js';
import type { ShownReservation } from '../checker/evidence.js';
import { payNaively } from '../naive-client.js';
import { inBackground, inParallel, until } from '../pacing.js';
import { atMost, countReached, type Finding, type Outcome, type RunOptions } from '../report.js';

const TIMEOUT_MS = 5 * SECOND_MS;
const OPEN_FOR_MS = 5 * SECOND_MS;
const SETTINGS = {
  GATEWAY_TIMEOUT: `${TIMEOUT_MS}ms`,
  BREAKER_OPEN_FOR: `${OPEN_FOR_MS}ms`,
  SWEEP_EVERY: '15s',
};
const STEADY_CALLERS = 32;
const MOST_CALLS_PER_PAYMENT = 1.25;
/** The plain client's count does not depend on its timeout, so it need not wait as long. */
const PLAIN_TIMEOUT_MS = 250;

/** Every caller at once against a slow gateway, as many again against a dead one, and then the recovery. */
export async function retryStorm(options: RunOptions): Promise<Outcome> {
  const { payments, onProgress } = options;
  onProgress(`A plain client with three retries makes ${payments} payments through a slow gateway`);
  const plain = await payNaively(
    payments,
    { rates: { SLOW: 1 }, slowMs: 8 * PLAIN_TIMEOUT_MS },
    PLAIN_TIMEOUT_MS,
  );
  const baseline = {
    what: 'Slow: charge calls per payment, plain client',
    observed: per(plain.books.confirms.length, payments),
  };

  return inArena(options, SETTINGS, async (arena) => {
    const { stack, callers } = arena;
    await stack.startService();
    await callers.openLot();
    // These cancel during the outage, so that refunds pile up too.
    const paid = await inParallel(Math.ceil(payments / 20), STEADY_CALLERS, () => callers.bookPaid());

    onProgress(`The gateway is slow, and ${payments} callers arrive at once`);
    const slow = await whileSlow(arena, payments);
    onProgress(`The gateway is dead, and ${payments} more arrive, ${STEADY_CALLERS} at a time`);
    const dead = await whileDead(arena, payments, paid);
    onProgress('The gateway is back');
    return [baseline, ...slow, ...dead, ...(await whileRecovering(arena, options))];
  });
}

async function whileSlow({ stack: { sandbox }, callers }: Arena, payments: number): Promise<Finding[]> {
  const before = await sandbox.counts();
  await sandbox.setFaults({ rates: { SLOW: 1 }, slowMs: 3 * TIMEOUT_MS });
  await inParallel(payments, payments, () => callers.book());
  await until(
    'every payment to be tried',
    async () =>
      (await callers.line.list<ShownReservation>('/v1/reservations')).every(
        ({ status }) => status !== 'HELD',
      ),
    2 * SECOND_MS,
  );
  const confirms = (await sandbox.books()).confirms.slice(before.confirms);
  const [calls, reached] = [confirms.length, countReached(confirms)];
  return [
    atMost('Slow: charge calls per payment, Holdfast', MOST_CALLS_PER_PAYMENT, per(calls, payments)),
    { what: 'Slow: payments that reached the gateway', observed: reached },
    { what: 'Slow: charge calls for each of those', observed: per(calls, Math.max(1, reached)) },
  ];
}

async function whileDead(
  { stack: { sandbox }, callers }: Arena,
  payments: number,
  paid: ShownReservation[],
): Promise<Finding[]> {
  await sandbox.setFaults({ rates: { DOWN: 1 } });
  for (const { id } of paid) await callers.cancel(id, { isAsync: true });
  await until('the breaker to open', async () => {
    await callers.book({ isAsync: true });
    return (await callers.gateway()).breaker === 'OPEN';
  });
  // Calls that were let in before it opened have ended by the time that a trial has failed.
  const { consecutiveFailures } = await callers.gateway();
  await until(
    'a trial to fail',
    async () => (await callers.gateway()).consecutiveFailures > consecutiveFailures,
  );

  const startedAt = performance.now();
  const before = await sandbox.counts();
  const waitsMs = await inParallel(payments, STEADY_CALLERS, async () => {
    const askedAt = performance.now();
    await callers.book();
    return performance.now() - askedAt;
  });
  const calls = (await sandbox.counts()).gatewayRequests - before.gatewayRequests;
  const trials = Math.ceil((performance.now() - startedAt) / OPEN_FOR_MS);
  const medianMs = Math.round(waitsMs.sort((one, other) => one - other)[Math.floor(payments / 2)] ?? 0);
  return [
    atMost('Dead: gateway calls of any kind (one trial per open period)', trials, calls),
    { ...atMost('Dead: median answer, ms', TIMEOUT_MS / 10, medianMs), isTarget: true },
  ];
}

async function whileRecovering(arena: Arena, { onProgress }: RunOptions): Promise<Finding[]> {
  const { stack, callers, backlog } = arena;
  const runs = (await backlog.runs()).length;
  const startedAt = performance.now();
  await stack.sandbox.clearFaults();
  let isSettled = false;
  const settling = inBackground(backlog.settle(onProgress).finally(() => (isSettled = true)));

  let [hasClosed, reopenings, busiest] = [false, 0, 0];
  let last = { at: performance.now(), ...(await stack.sandbox.counts()) };
  while (!isSettled) {
    await sleep(SECOND_MS);
    const isClosed = (await callers.gateway()).breaker === 'CLOSED';
    if (hasClosed && !isClosed) reopenings++;
    hasClosed = isClosed;
    const now = { ...(await stack.sandbox.counts()), at: performance.now() };
    busiest = Math.max(
      busiest,
      ((now.gatewayRequests - last.gatewayRequests) * SECOND_MS) / (now.at - last.at),
    );
    last = now;
  }
  await settling;
  const { breaker } = await callers.gateway();
  return [
    {
      what: 'Recovery: the breaker in the end',
      expected: 'CLOSED',
      observed: breaker,
      isMet: breaker === 'CLOSED',
    },
    { what: 'Recovery: runs in the backlog', observed: runs },
    { what: 'Recovery: seconds to drain', observed: Math.round((performance.now() - startedAt) / SECOND_MS) },
    { what: 'Recovery: most gateway calls in a second', observed: Math.round(busiest) },
    atMost('Recovery: times the breaker opened again', 0, reopenings),
  ];
}

function per(calls: number, payments: number): number {
  return Math.ceil((calls / payments) * 100) / 100;
}
