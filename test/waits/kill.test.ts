import { afterAll, beforeAll, expect, test } from 'vitest';
import { startThrowawayStack, type ThrowawayStack } from '../../src/app/local/throwaway-stack.js';
import { MINUTE_MS, systemClock } from '../../src/domain/clock.js';
import { sagaOf } from '../../src/domain/runs.js';
import { query } from '../support/engines.js';
import { testUser } from '../support/user.js';
import {
  approvalOf,
  bookAndSuspend,
  CHECKOUT,
  deadlineOf,
  decide,
  EXPIRED,
  EXTERNAL,
  FINISHED,
  openAndSuspend,
  setPolicy,
  timelineOf,
  watchRuns,
} from './support.js';

let stack: ThrowawayStack;

beforeAll(async () => {
  stack = await startThrowawayStack();
});

afterAll(() => stack.stop());

async function serve(launch?: Parameters<ThrowawayStack['startService']>[0]) {
  const { url, api, kill } = await stack.startService(launch);
  const secrets = { EVENTS_WEBHOOK_SECRET: [stack.environment.EVENTS_WEBHOOK_SECRET] };
  return { ...testUser(url, api.key, systemClock, secrets), kill };
}

test(
  'waits outlive kill -9 of every process, and new processes finish them on their original deadlines',
  async () => {
    const [first, impatient] = await Promise.all([
      serve(),
      serve({ role: 'api', settings: { PAYMENT_WAIT: '20s', APPROVAL_WAIT: '20s' } }),
    ]);
    await first.putLot('main');
    await setPolicy(first, { onTimeout: 'reject' });
    const manager = await first.newUser('manager');
    const [toPay, toApprove] = [await bookAndSuspend(first, CHECKOUT), await openAndSuspend(first)];
    const [unpaid, ignored] = await Promise.all([
      bookAndSuspend(impatient, EXTERNAL),
      openAndSuspend(impatient),
    ]);
    const runs = [sagaOf(toPay), approvalOf(toApprove), sagaOf(unpaid), approvalOf(ignored)];
    const before = await watchRuns(stack.environment.TEMPORAL_ADDRESS);
    for (const run of runs) await before.untilTimer(run);
    const runIds = await Promise.all(runs.map(async (run) => (await before.handleOf(run).describe()).runId));
    await before.close();
    // A start that is still in the outbox would be repeated, and could begin a new run after the first has ended.
    await expect
      .poll(() => query(stack.environment.DATABASE_URL, "select from outbox where channel = 'start'"))
      .toEqual([]);

    await Promise.all([first.kill(), impatient.kill(), stack.postgres.kill(), stack.temporal.kill()]);
    await Promise.all([stack.postgres.restart(), stack.temporal.restart()]);
    // As after a release that changes the settings: a deadline worked out afresh would be hours away.
    const next = await serve({ settings: { PAYMENT_WAIT: '5h', APPROVAL_WAIT: '100h' } });

    expect(await next.reservation(toPay.id)).toEqual(toPay);
    expect(await next.ticket(toApprove.id)).toEqual(toApprove);
    await stack.sandbox.pay(toPay.paymentUrl!);
    expect((await decide(manager, toApprove.id, 'approved')).status).toBe(200);

    const after = await watchRuns(stack.environment.TEMPORAL_ADDRESS);
    expect(await Promise.all(runs.map(after.resultOf))).toEqual([
      'COMPLETED',
      'approved',
      'CANCELLED',
      'rejected',
    ]);
    expect(await Promise.all(runs.map(async (run) => (await after.handleOf(run).describe()).runId))).toEqual(
      runIds,
    );
    const { events } = await after.handleOf(sagaOf(unpaid)).fetchHistory();
    expect(events!.filter((event) => event.timerStartedEventAttributes)).toHaveLength(1);
    await after.close();

    expect(await next.reservation(toPay.id)).toMatchObject({ paidMinor: 1500, ...FINISHED });
    expect(await next.reservation(unpaid.id)).toMatchObject(EXPIRED);
    expect(await next.ticket(ignored.id)).toMatchObject({ decision: 'auto-rejected', ...FINISHED });
    expect((await stack.sandbox.books()).charges).toMatchObject([{ reservationId: toPay.id }]);
    for (const [subject, waiting] of [
      ['reservations', unpaid],
      ['tickets', ignored],
    ] as const) {
      const timeouts = (await timelineOf(next, subject, waiting.id)).filter(
        ({ type }) => type === 'wait.timed_out',
      );
      expect(timeouts).toHaveLength(1);
      expect(new Date(timeouts[0]!.at).getTime()).toBeGreaterThanOrEqual(deadlineOf(waiting));
    }
  },
  10 * MINUTE_MS,
);
