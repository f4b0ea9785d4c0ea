import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import { inParallel, until } from '../../src/app/chaos/pacing.js';
import { Config } from '../../src/app/config.js';
import { SECOND_MS } from '../../src/domain/clock.js';
import { expectStatus, median, peakMbDuring, timeMs } from '../support/measure.js';
import { withRig, type Bench } from '../support/rig.js';
import { Side } from '../support/side.js';

const CALLERS = 2000;
const FLOOD_FOR_MS = 90 * SECOND_MS;

interface Flood {
  accepted: number;
  refusalsMs: number[];
}

/** Far more bookings than the service can pay for, from callers who wait as `Retry-After` tells them. */
export function overload({ report, scaled, progress }: Bench): Promise<void> {
  return withRig(async (rig) => {
    const settings = { MAX_BACKLOG: String(scaled(Config.shape.MAX_BACKLOG.parse(undefined))) };
    const side = await Side.start(rig, 'overload', { settings });
    await side.paidPerSecond(scaled(400), 32);
    const normal = await side.paidPerSecond(scaled(400), 32);

    progress(`${scaled(CALLERS)} callers`);
    const startedAt = new Date();
    const flood: Flood = { accepted: 0, refusalsMs: [] };
    const endMs = Date.now() + scaled(FLOOD_FOR_MS);
    const callers = inParallel(scaled(CALLERS), Infinity, () => bookUntil(endMs, side, flood));
    const drained = callers.then(() => untilPaid(side, progress));
    const [readsMs, peakMb] = await Promise.all([
      readUntil(endMs, side),
      peakMbDuring(side.service.pid, drained),
    ]);
    const elapsedMs = (await side.untilFinished(startedAt, flood.accepted)) - startedAt.getTime();
    await side.verifyBooks();

    const rate = flood.accepted / (elapsedMs / SECOND_MS);
    const waitedS = await longestWaitSeconds(side);
    const windowS = Config.shape.PAYMENT_WAIT.parse(undefined) / SECOND_MS;
    report.figure('Overload: accepted, and then paid', 'bookings', [flood.accepted]);
    report.figure('Overload: refused, with Retry-After', 'bookings', [flood.refusalsMs.length]);
    report.figure('Overload: median time to a refusal', 'ms', [median(flood.refusalsMs)]);
    report.figure('Overload: a gate look-up meanwhile', 'ms', readsMs);
    report.figure('Overload: longest from hold to payment', 's', [waitedS]);
    report.figure("Overload: the service's memory", 'MB', [peakMb]);
    report.ratio('overloadedVsNormal', [rate], [normal]);
    report.ratio('longestHoldVsPaymentWait', [waitedS], [windowS], { atMost: 1 });
    await side.stop();
  });
}

async function bookUntil(endMs: number, side: Side, flood: Flood): Promise<void> {
  while (Date.now() < endMs) {
    const sentAt = performance.now();
    const reply = await side.book();
    expectStatus(reply, 201, 202, 429, 503);
    if (reply.status < 300) {
      flood.accepted++;
      continue;
    }
    flood.refusalsMs.push(performance.now() - sentAt);
    const retryAfterS = Number(reply.headers['retry-after']);
    if (!(retryAfterS > 0)) throw new Error(`A ${reply.status} came without Retry-After`);
    await sleep(Math.min(retryAfterS * SECOND_MS, endMs - Date.now()));
  }
}

async function readUntil(endMs: number, { service }: Side): Promise<number[]> {
  const timesMs: number[] = [];
  while (Date.now() < endMs) {
    timesMs.push(await timeMs(async () => expectStatus(await service.api.get('/v1/gate?q=BN1'), 200)));
    await sleep(SECOND_MS);
  }
  return timesMs;
}

async function untilPaid({ db }: Side, progress: Bench['progress']): Promise<void> {
  const unpaid = db
    .selectFrom('reservations')
    .select(sql<number>`count(*)::int`.as('count'))
    .where('status', 'in', ['HELD', 'PAYMENT_PENDING']);
  const countUnpaid = async (): Promise<number> => (await unpaid.executeTakeFirstOrThrow()).count;
  for (let left = await countUnpaid(); left > 0; left = await countUnpaid()) {
    progress(`${left} holds to pay`);
    const goal = Math.max(0, left - 1000);
    await until('the backlog to shrink', async () => (await countUnpaid()) <= goal, SECOND_MS);
  }
}

async function longestWaitSeconds({ db }: Side): Promise<number> {
  const { seconds } = await db
    .selectFrom('reservations')
    .select(sql<number>`extract(epoch from max(booked_at - created_at))::float`.as('seconds'))
    .executeTakeFirstOrThrow();
  return seconds;
}
