import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, test } from 'vitest';
import { MINUTE_MS } from '../../src/domain/clock.js';
import { sagaOf } from '../../src/domain/runs.js';
import { testUser } from '../support/user.js';
import { app, runs, serveOnDevServer } from './service.js';
import {
  approvalOf,
  decide,
  EXPIRED,
  EXTERNAL,
  messagesTo,
  postTicket,
  setPolicy,
  timelineOf,
} from './support.js';

const RACES = 150;
const AT_ONCE = 15;
const WAIT_MS = 1000;
const TEST_TIMEOUT_MS = 15 * MINUTE_MS;

/** Its clock is behind, so it finds every answer punctual, and only the guarded update can settle the race. */
let laggingUrl: string;

function latch() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, opened };
}

const timers = new Map<string, Record<'fired' | 'released', ReturnType<typeof latch>>>();

function timerOf(key: string) {
  if (!timers.has(key)) timers.set(key, { fired: latch(), released: latch() });
  return timers.get(key)!;
}

serveOnDevServer({
  settings: { PAYMENT_WAIT: `${WAIT_MS}ms`, APPROVAL_WAIT: `${WAIT_MS}ms` },
  service: {
    worker: (activities) => ({
      activities: {
        ...activities,
        async closeWait(waitId: string) {
          const { fired, released } = timerOf(waitId.split(':')[0]!);
          fired.open();
          await released.opened;
          return activities.closeWait(waitId);
        },
      },
    }),
  },
});

beforeAll(async () => {
  const clock = () => new Date(Date.now() - 10 * MINUTE_MS);
  const { service } = await app.startAnother({ role: 'api', clock });
  // Its leases would look expired to the other relay, which would then send everything twice.
  await service.relay.stop();
  laggingUrl = service.url;
});

interface Contest {
  id: string;
  createdAt: Date;
  /** Answers through the instance at this URL, checks what follows, and returns true if the answer won. */
  answer: (url: string) => Promise<{ hasWon: boolean; check: () => Promise<void> }>;
}

/**
 * One answer in three is sent within 50 ms of the stored deadline. The rest meet the workflow's timer
 * itself, with a head start that grows after each loss and shrinks after each win: on a machine of any
 * speed it settles where either side can win.
 */
async function race(prepare: () => Promise<Contest>) {
  const againstTimer = { won: 0, lost: 0 };
  let headStartMs = 0;
  let begun = 0;

  async function aimAtDeadline({ id, createdAt, answer }: Contest, offsetMs: number) {
    timerOf(id).released.open();
    await sleep(Math.max(0, new Date(createdAt).getTime() + WAIT_MS + offsetMs - Date.now()));
    return answer(app.url);
  }

  async function aimAtTimer({ id, answer }: Contest) {
    await timerOf(id).fired.opened;
    const [result] = await Promise.all([
      sleep(Math.max(0, -headStartMs)).then(() => answer(laggingUrl)),
      sleep(Math.max(0, headStartMs)).then(timerOf(id).released.open),
    ]);
    againstTimer[result.hasWon ? 'won' : 'lost']++;
    headStartMs += (result.hasWon ? -1 : 1) * (3 + Math.abs(headStartMs) / 8);
    return result;
  }

  const checks: (() => Promise<void>)[] = [];
  async function lane() {
    while (begun < RACES) {
      const round = begun++;
      const contest = await prepare();
      const result = round % 3 === 0 ? aimAtDeadline(contest, (round % 100) - 50) : aimAtTimer(contest);
      checks.push((await result).check);
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, lane));
  for (const check of checks) await check();
  return againstTimer;
}

const userAt = (url: string, key: string) => testUser(url, key, app.clock, app.config);

async function waitEndings(subject: 'reservations' | 'tickets', id: string) {
  const types = (await timelineOf(app, subject, id)).map(({ type }) => type);
  return types.filter((type) => type.startsWith('wait.') && type !== 'wait.opened');
}

test(
  'a payment that races its deadline has one outcome, for the sender, the row, the workflow and the driver',
  async () => {
    await app.putLot('large', { spots: RACES });

    const { won, lost } = await race(async () => {
      const { id, createdAt, driver } = await app.reservation(
        await app.reserveAsync({ ...EXTERNAL, lotId: 'large' }),
      );
      async function answer(url: string) {
        const { status, body } = await userAt(url, app.api.key).postPayment(id);
        expect(status).toBe(200);
        // A payment that beats a slow worker to the wait is kept for it, and so is not matched yet.
        const isEarly = async () => (await app.reservation(id)).refundingMinor === 0;
        const hasWon = body.matched.includes(id) || (url === app.url && (await isEarly()));
        async function check() {
          expect(await runs.resultOf(sagaOf({ id }))).toBe(hasWon ? 'COMPLETED' : 'CANCELLED');
          expect(await app.reservation(id)).toMatchObject({
            ...(hasWon ? { status: 'COMPLETED' } : EXPIRED),
            paidMinor: 1500,
            refundingMinor: hasWon ? 0 : 1500,
          });
          expect(await waitEndings('reservations', id)).toEqual([
            hasWon ? 'wait.answered' : 'wait.timed_out',
          ]);
          expect(await messagesTo(app, driver.phone, 'Parking confirmed')).toHaveLength(hasWon ? 1 : 0);
        }
        return { hasWon, check };
      }
      return { id, createdAt, answer };
    });

    expect(Math.min(won, lost), `${won} won, ${lost} lost`).toBeGreaterThanOrEqual(5);
  },
  TEST_TIMEOUT_MS,
);

test(
  'two managers who send opposite decisions at the deadline get one outcome, and each loser is told which',
  async () => {
    await setPolicy(app, { onTimeout: 'reject' });
    const managers = [
      { ...(await app.newUser('manager')), says: 'approved' },
      { ...(await app.newUser('manager')), says: 'rejected' },
    ];

    const { won, lost } = await race(async () => {
      const { id, createdAt, customer } = (await postTicket(app)).body;
      async function answer(url: string) {
        const sides = [...managers.reverse()];
        const replies = await Promise.all(sides.map(({ key, says }) => decide(userAt(url, key), id, says)));
        const winner = sides.find((_, index) => replies[index]!.status === 200);
        const outcome = { decision: winner?.says ?? 'auto-rejected', approver: winner?.name ?? 'system' };
        const verdict = winner?.says ?? 'rejected';
        expect(replies).toMatchObject(
          sides.map((side) => ({ status: side === winner ? 200 : 409, body: outcome })),
        );
        async function check() {
          expect(await runs.resultOf(approvalOf({ id }))).toBe(verdict);
          expect(await app.ticket(id)).toMatchObject({ ...outcome, status: verdict.toUpperCase() });
          expect(await waitEndings('tickets', id)).toEqual([winner ? 'wait.answered' : 'wait.timed_out']);
          expect(await messagesTo(app, customer.email)).toEqual([expect.stringContaining(verdict)]);
        }
        return { hasWon: winner !== undefined, check };
      }
      return { id, createdAt, answer };
    });

    expect(Math.min(won, lost), `${won} won, ${lost} lost`).toBeGreaterThanOrEqual(5);
  },
  TEST_TIMEOUT_MS,
);
