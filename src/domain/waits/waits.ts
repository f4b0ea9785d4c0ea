import { sql } from 'kysely';
import type { Change } from '../change.js';
import type { Database, Wait } from '../db/schema.js';

export type WaitSpec = Pick<Wait, 'id' | 'workflow' | 'key' | 'step' | 'events' | 'needs' | 'deadline'> & {
  endsOn?: string;
};

/** An event that a wait has taken. Its data goes into workflow history, so it holds nothing personal. */
export interface Answer {
  name: string;
  data: Record<string, unknown>;
}

export interface WaitOutcome {
  status: Exclude<Wait['status'], 'OPEN'>;
  answers: Answer[];
}

/** What a workflow needs in order to sit a wait out. */
export interface WaitHandle {
  id: string;
  isOpen: boolean;
  openedAtMs: number;
  deadlineMs: number;
}

export function handleOf({ id, status, openedAt, deadline }: Wait): WaitHandle {
  return { id, isOpen: status === 'OPEN', openedAtMs: openedAt.getTime(), deadlineMs: deadline.getTime() };
}

/** Opens a wait, or returns it as it stands. It takes any event for it that arrived early. */
export async function openWait(change: Change, spec: WaitSpec): Promise<Wait> {
  await lockKey(change, spec.key);
  const wait = await change.tx
    .insertInto('waits')
    .values({ ...spec, status: 'OPEN', openedAt: change.now })
    .onConflict((conflict) => conflict.column('id').doNothing())
    .returningAll()
    .executeTakeFirst();
  if (!wait) return getWait(change.tx, spec.id);
  change.note(wait.key, 'wait.opened', { step: wait.step, events: wait.events, deadline: wait.deadline });

  const early = await change.tx
    .updateTable('events')
    .set({ waitId: wait.id, isKept: false })
    .where('isKept', '=', sql.lit(true))
    .where('key', '=', wait.key)
    .where('name', 'in', namesHeardBy(wait))
    .where('receivedAt', '<=', wait.deadline)
    .returning('name')
    .execute();
  return isSatisfied(wait, early) ? close(change, wait, 'ANSWERED') : wait;
}

/** The timer's side of the race. If an answer got there first, this reports that instead. */
export async function expireWait(change: Change, id: string): Promise<WaitOutcome> {
  const wait = await getWait(change.tx, id, 'lock');
  if (wait.status === 'OPEN') await close(change, wait, 'TIMED_OUT');
  return {
    status: wait.status === 'OPEN' ? 'TIMED_OUT' : wait.status,
    answers: await answersTo(change.tx, id),
  };
}

/** Ends a key's open wait because its question no longer stands. */
export async function withdrawWait(change: Change, key: string): Promise<void> {
  const wait = await lockOpenWait(change, key);
  if (wait) await closeAndSignal(change, wait, 'WITHDRAWN');
}

export async function closeAndSignal(
  change: Change,
  wait: Wait,
  status: WaitOutcome['status'],
): Promise<Wait> {
  change.signal({ workflow: wait.workflow, id: wait.key }, { name: 'waitClosed', waitId: wait.id });
  return close(change, wait, status);
}

const TIMELINE_TYPES = {
  ANSWERED: 'wait.answered',
  TIMED_OUT: 'wait.timed_out',
  WITHDRAWN: 'wait.withdrawn',
} as const;

async function close(change: Change, wait: Wait, status: WaitOutcome['status']): Promise<Wait> {
  const closed = await change.tx
    .updateTable('waits')
    .set({ status })
    .where('id', '=', wait.id)
    .where('status', '=', 'OPEN')
    .returningAll()
    .executeTakeFirstOrThrow();
  change.note(wait.key, TIMELINE_TYPES[status], { step: wait.step });
  return closed;
}

export function isSatisfied(
  wait: Pick<Wait, 'events' | 'needs' | 'endsOn'>,
  heard: { name: string }[],
): boolean {
  const wasHeard = (wanted: string | null): boolean => heard.some(({ name }) => name === wanted);
  return (
    wasHeard(wait.endsOn) || (wait.needs === 'any' ? wait.events.some(wasHeard) : wait.events.every(wasHeard))
  );
}

export function namesHeardBy({ events, endsOn }: Wait): string[] {
  return endsOn ? [...events, endsOn] : events;
}

/** Without this, an event and a wait that commit at the same moment would miss each other. */
export async function lockKey({ tx }: Change, key: string): Promise<void> {
  await sql`select pg_advisory_xact_lock(hashtextextended(${key}, 0))`.execute(tx);
}

export function lockOpenWait({ tx }: Change, key: string): Promise<Wait | undefined> {
  return tx
    .selectFrom('waits')
    .selectAll()
    .where('key', '=', key)
    .where('status', '=', sql.lit('OPEN'))
    .forNoKeyUpdate()
    .executeTakeFirst();
}

export function findWait(db: Database, id: string, lock?: 'lock'): Promise<Wait | undefined> {
  const query = db.selectFrom('waits').selectAll().where('id', '=', id);
  return (lock ? query.forNoKeyUpdate() : query).executeTakeFirst();
}

export async function getWait(db: Database, id: string, lock?: 'lock'): Promise<Wait> {
  const wait = await findWait(db, id, lock);
  if (!wait) throw new Error(`Wait ${id} is not stored`);
  return wait;
}

export function answersTo(db: Database, waitId: string): Promise<Answer[]> {
  return db
    .selectFrom('events')
    .select(['name', 'data'])
    .where('waitId', '=', waitId)
    .orderBy('seq')
    .execute();
}
