import { sql } from 'kysely';
import { raiseAttention } from '../attention/items.js';
import type { Change } from '../change.js';
import type { Database } from '../db/schema.js';
import type { Run } from '../runs.js';
import { SYSTEM, transact, type Store } from '../store.js';
import { isMessage, type Channel, type OutboxEntry } from './envelope.js';

export interface Claim {
  /** How many entries each channel has room for. */
  room: Map<Channel, number>;
  now: Date;
  leaseUntil: Date;
}

/** Leases due entries to one relay. A message waits for those before it to the same recipient. */
export async function claimDue(db: Database, { room, now, leaseUntil }: Claim): Promise<OutboxEntry[]> {
  const { rows } = await sql<OutboxEntry>`
    update outbox set attempts = attempts + 1, available_at = ${leaseUntil}, last_error = null
    where id = any(array(
      select due.id
      from unnest(${[...room.keys()]}::text[], ${[...room.values()]}::int[]) as lane (channel, room),
      lateral (
        select id from outbox entry
        where status = 'PENDING' and channel = lane.channel and available_at <= ${now}
          and (select min(seq) from outbox earlier
               where earlier.subject_id = entry.subject_id and earlier.channel = entry.channel
                 and earlier.recipient = entry.recipient and earlier.seq < entry.seq
                 and earlier.status || '' = 'PENDING') is null
        order by available_at limit lane.room
        for update skip locked
      ) due))
    returning id, subject_id, envelope, attempts, created_at`.execute(db);
  return rows;
}

/** Returns true if a later message was waiting behind this one. */
export async function markDelivered(
  { db, clock }: Store,
  { id, envelope }: OutboxEntry,
  providerId: string | undefined,
): Promise<boolean> {
  if (!isMessage(envelope)) {
    await db.deleteFrom('outbox').where('id', '=', id).execute();
    return false;
  }
  const { rows } = await sql<{ hasNext: boolean }>`
    update outbox sent set sent_at = ${clock()}, provider_id = ${providerId ?? null},
      -- A delivery report may have parked it before the provider's reply reached us.
      status = case when delivery_status is null or status = 'PENDING' then 'SENT' else status end
    where id = ${id}
    returning exists (select from outbox later
      where later.subject_id = sent.subject_id and later.seq > sent.seq and later.recipient = sent.recipient
    ) as has_next`.execute(db);
  return rows[0]?.hasNext ?? false;
}

export async function retryLater(db: Database, entry: OutboxEntry, at: Date, error: string): Promise<void> {
  await db
    .updateTable('outbox')
    .set({ availableAt: at, lastError: error })
    .where('id', '=', entry.id)
    // A relay that outlived its lease must not shorten its successor's.
    .where('attempts', '=', entry.attempts)
    .execute();
}

/** Sets a message aside for a person, so that those behind it can go. */
export async function park(change: Change, id: string, error: string): Promise<void> {
  const parked = await change.tx
    .updateTable('outbox')
    .set({ status: 'PARKED', lastError: error })
    .where('id', '=', id)
    .where((eb) => eb.or([eb('status', '=', 'PENDING'), eb('deliveryStatus', 'in', UNDELIVERED)]))
    .returning(['subjectId', 'envelope'])
    .executeTakeFirst();
  if (!parked || !isMessage(parked.envelope)) return;
  const { channel, kind } = parked.envelope;
  await raiseAttention(change, {
    kind: 'message_parked',
    reference: id,
    ...(await subjectOf(change.tx, parked.subjectId)),
    summary: `The ${channel} "${kind}" could not be delivered: ${error}`,
    // An alert about a failed alert would fail too, without end.
    isAlerted: kind === 'alert',
  });
}

async function subjectOf(db: Database, id: string): Promise<{ reservationId?: string; ticketId?: string }> {
  if (await db.selectFrom('reservations').select('id').where('id', '=', id).executeTakeFirst()) {
    return { reservationId: id };
  }
  return (await db.selectFrom('tickets').select('id').where('id', '=', id).executeTakeFirst())
    ? { ticketId: id }
    : {};
}

const UNDELIVERED = ['undelivered', 'failed'];
const FINAL_REPORTS = ['delivered', ...UNDELIVERED];

/** Records the provider's report on an SMS. Reports come in any order, so a final one stands. */
export async function recordDeliveryReport(
  store: Store,
  report: { messageId: string; status: string; errorCode?: string },
): Promise<void> {
  const record = (db: Database): Promise<unknown> =>
    db
      .updateTable('outbox')
      .set({ deliveryStatus: report.status })
      .where('id', '=', report.messageId)
      .where('channel', '=', 'sms')
      .where((eb) => eb.or([eb('deliveryStatus', 'is', null), eb('deliveryStatus', 'not in', FINAL_REPORTS)]))
      .returning('id')
      .executeTakeFirst();

  if (!UNDELIVERED.includes(report.status)) return void (await record(store.db));
  await transact(store, SYSTEM, async (change) => {
    if (!(await record(change.tx))) return;
    await park(change, report.messageId, `reported ${report.status} (code ${report.errorCode ?? 'none'})`);
  });
}

/** Withdraws unsent messages that would be stale on arrival. */
export async function dropUnsent({ tx }: Change, subjectId: string, kinds: string[]): Promise<void> {
  await tx
    .updateTable('outbox')
    .set({ status: 'DROPPED' })
    .where('subjectId', '=', subjectId)
    .where('status', '=', 'PENDING')
    .where(sql<string>`envelope->>'kind'`, 'in', kinds)
    .execute();
}

/** Moves a subject's start to the head of the queue, if it is waiting its turn there. */
export async function hurryStart({ tx, now }: Change, subjectId: string): Promise<void> {
  await tx
    .updateTable('outbox')
    .set({ availableAt: new Date(0) })
    .where('subjectId', '=', subjectId)
    .where('channel', '=', 'start')
    .where('availableAt', '<=', now)
    .execute();
}

export async function listQueuedStarts(db: Database): Promise<Run[]> {
  const { rows } = await sql<{ run: Run }>`
    select envelope->'run' as run from outbox where status = 'PENDING' and channel = 'start'`.execute(db);
  return rows.map(({ run }) => run);
}

export interface OutboxLag {
  channel: Channel;
  pending: number;
  oldestAt: Date;
}

export function readOutboxLag(db: Database): Promise<OutboxLag[]> {
  return db
    .selectFrom('outbox')
    .select((eb) => [
      'channel',
      sql<number>`count(*)::int`.as('pending'),
      eb.fn.min('createdAt').as('oldestAt'),
    ])
    .where('status', '=', sql.lit('PENDING'))
    .groupBy('channel')
    .execute();
}
