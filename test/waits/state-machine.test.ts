import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import fc from 'fast-check';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { migrateDatabase, openPool } from '../../src/app/database.js';
import type { Change } from '../../src/domain/change.js';
import { SYSTEM, transact, type Store } from '../../src/domain/store.js';
import { matchEvent, storeEvent } from '../../src/domain/waits/events.js';
import { answersTo, expireWait, findWait, openWait, withdrawWait } from '../../src/domain/waits/waits.js';
import { createTestDatabase } from '../support/engines.js';

const DEADLINE_MS = 2;

let database: Awaited<ReturnType<typeof createTestDatabase>>;
let store: Store;
let nowMs = 0;
const signalled: string[] = [];

beforeAll(async () => {
  database = await createTestDatabase();
  await migrateDatabase(database.url);
  const db = openPool({ DATABASE_URL: database.url, DATABASE_POOL_SIZE: 10 });
  const settings = { webhookUrls: [] as string[] } as Store['settings'];
  store = { db, settings, clock: () => new Date(nowMs), commits: new EventEmitter() };
  store.commits.on('commit', ({ leased }) => signalled.push(...leased.map(({ subjectId }) => subjectId)));
});

afterAll(async () => {
  await store.db.destroy();
  await database.drop();
});

const commit = <T>(work: (change: Change) => Promise<T>) => transact(store, SYSTEM, work);

type Shape = { needs: 'any' | 'all'; endsOn?: string };

function open(key: string, shape: Shape) {
  const spec = { id: key, key, step: 'step', events: ['a', 'b'], deadline: new Date(DEADLINE_MS) };
  return commit((change) => openWait(change, { ...spec, ...shape, workflow: 'ticketApproval' }));
}

function send(key: string, name: string, messageId: string, keepIfEarly = true) {
  const event = { source: 'events', messageId, name, key, data: { messageId } } as const;
  return commit(async (change) => {
    if (!(await storeEvent(change, event))) return 'duplicate';
    return (await matchEvent(change, event, { keepIfEarly })) ? 'matched' : 'unmatched';
  });
}

/** The rules, written without the database. */
class Model {
  status: string | undefined;
  signals = 0;
  answers: { name: string; data: object }[] = [];
  private readonly early: Model['answers'] = [];
  private readonly seen = new Set<string>();

  constructor(private readonly shape: Shape) {}

  open() {
    if (this.status) return;
    this.answers = this.early;
    this.status = this.hasEnough() ? 'ANSWERED' : 'OPEN';
  }

  send(name: string, messageId: string, isRightKey: boolean, keepIfEarly: boolean) {
    if (this.seen.has(messageId)) return 'duplicate';
    this.seen.add(messageId);
    const counts = isRightKey && nowMs <= DEADLINE_MS && ['a', 'b', this.shape.endsOn].includes(name);
    if (counts && !this.status && keepIfEarly) this.early.push({ name, data: { messageId } });
    if (!counts || this.status !== 'OPEN') return 'unmatched';
    this.answers.push({ name, data: { messageId } });
    if (this.hasEnough()) this.close('ANSWERED');
    return 'matched';
  }

  close(status: string) {
    if (this.status !== 'OPEN') return;
    this.status = status;
    if (status !== 'TIMED_OUT') this.signals++;
  }

  private hasEnough() {
    const names = new Set(this.answers.map(({ name }) => name));
    return names.has('stop') || names.size >= (this.shape.needs === 'all' ? 2 : 1);
  }
}

const mostly = fc.integer({ min: 0, max: 4 }).map((n) => n > 0);
const anEvent = fc.record({
  name: fc.constantFrom('a', 'a', 'b', 'b', 'stop', 'other'),
  message: fc.integer({ min: 0, max: 7 }),
  isRightKey: mostly,
  keepIfEarly: mostly,
});
const aStep = fc.oneof(
  { weight: 5, arbitrary: anEvent },
  { weight: 5, arbitrary: fc.constantFrom('open', 'open', 'open', 'tick', 'tick', 'expire', 'withdraw') },
);
const aShape = fc.record<Shape>({
  needs: fc.constantFrom('any', 'all'),
  endsOn: fc.constantFrom('stop', undefined),
});

test('in any order of events, timers and withdrawals, a wait closes once and keeps only its own answers', async () => {
  const endings = new Set<string | undefined>();

  await fc.assert(
    fc.asyncProperty(aShape, fc.array(aStep, { minLength: 6, maxLength: 14 }), async (shape, steps) => {
      const key = randomUUID();
      const model = new Model(shape);
      nowMs = 0;
      for (const step of steps) {
        if (step === 'tick') nowMs += 2;
        else if (step === 'open') {
          model.open();
          await open(key, shape);
        } else if (step === 'withdraw') {
          model.close('WITHDRAWN');
          await commit((change) => withdrawWait(change, key));
        } else if (step === 'expire') {
          if (!model.status) continue;
          model.close('TIMED_OUT');
          const outcome = await commit((change) => expireWait(change, key));
          expect(outcome).toEqual({ status: model.status, answers: model.answers });
        } else {
          const { name, isRightKey, keepIfEarly } = step;
          const messageId = `${key}:${step.message}`;
          const receipt = await send(isRightKey ? key : `not-${key}`, name, messageId, keepIfEarly);
          expect(receipt).toBe(model.send(name, messageId, isRightKey, keepIfEarly));
        }
        expect((await findWait(store.db, key))?.status).toBe(model.status);
      }
      expect(await answersTo(store.db, key)).toEqual(model.answers);
      expect(signalled.filter((id) => id === key)).toHaveLength(model.signals);
      endings.add(model.status);
    }),
    { seed: 3, numRuns: 120 },
  );

  expect([...endings]).toEqual(expect.arrayContaining(['OPEN', 'ANSWERED', 'TIMED_OUT', 'WITHDRAWN']));
}, 300_000);

test('events and a wait that commit at the same moment never miss each other', async () => {
  nowMs = 0;
  for (let round = 0; round < 60; round++) {
    const key = randomUUID();

    await Promise.all([send(key, 'a', `${key}:a`), open(key, { needs: 'all' }), send(key, 'b', `${key}:b`)]);

    expect((await findWait(store.db, key))?.status).toBe('ANSWERED');
  }
});
