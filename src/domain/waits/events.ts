import type { Change } from '../change.js';
import type { Database, Schema, Wait } from '../db/schema.js';
import { answersTo, closeAndSignal, isSatisfied, lockKey, lockOpenWait, namesHeardBy } from './waits.js';

/** Three separate identities: what happened, what it is about, and the sender's id for saying so. */
export interface IncomingEvent {
  source: Schema['events']['source'];
  messageId: string;
  name: string;
  key: string;
  data: Record<string, unknown>;
}

export interface MatchRules {
  /** Keep the event for a wait that has not opened yet. */
  keepIfEarly?: boolean;
  /** The gateway itself shows the payment made, so our deadline does not count against it. */
  ignoreDeadline?: boolean;
}

/** Returns false if this message id has been stored before. */
export async function storeEvent(
  { tx, now }: { tx: Database; now: Date },
  event: Omit<IncomingEvent, 'key'> & { key: string | null },
): Promise<boolean> {
  const stored = await tx
    .insertInto('events')
    .values({ ...event, receivedAt: now })
    .onConflict((conflict) => conflict.doNothing())
    .returning('seq')
    .executeTakeFirst();
  return stored !== undefined;
}

/** Gives a stored event to the wait on its key, and signals the workflow if that satisfies the wait. */
export async function matchEvent(
  change: Change,
  event: IncomingEvent,
  { keepIfEarly = false, ignoreDeadline = false }: MatchRules = {},
): Promise<Wait | undefined> {
  await lockKey(change, event.key);
  const open = await lockOpenWait(change, event.key);
  const isHeard = open && namesHeardBy(open).includes(event.name);
  const wait = isHeard && (ignoreDeadline || change.now <= open.deadline) ? open : undefined;
  await change.tx
    .updateTable('events')
    .set(wait ? { waitId: wait.id } : { isKept: keepIfEarly && !isHeard })
    .where('source', '=', event.source)
    .where('messageId', '=', event.messageId)
    .execute();
  if (!wait) return undefined;
  return isSatisfied(wait, await answersTo(change.tx, wait.id))
    ? closeAndSignal(change, wait, 'ANSWERED')
    : wait;
}
