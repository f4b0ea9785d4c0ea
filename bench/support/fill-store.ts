import { createHash } from 'node:crypto';
import { sql } from 'kysely';
import type { Database } from '../../src/domain/db/schema.js';
import { stayOnDay } from './side.js';

export interface StoreSize {
  reservations: number;
  spots: number;
}

/** The lot is four fifths full every day, from long ago until this many days ahead. */
export const DAYS_AHEAD = 10;
const RESERVATIONS_PER_TICKET = 50;

/** What the SQL below gives copy number `n`. */
export function copyNumbered(n: number): { id: string; plate: string; phone: string; linkToken: string } {
  const md5 = (text: string): string => createHash('md5').update(text).digest('hex');
  return {
    id: md5(`r${n}`).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-'),
    plate: `OLD${n}`,
    phone: `+4478${String(n).padStart(8, '0')}`,
    linkToken: md5(`l${n}`),
  };
}

/**
 * Fills a store with copies of one real, finished reservation and one real, decided ticket,
 * with every row that they left behind, so that each table and index has its true size.
 */
export async function fillStore(
  db: Database,
  { reservations, spots }: StoreSize,
  model: { reservationId: string; ticketId: string },
): Promise<void> {
  const perDay = Math.floor(spots * 0.8);
  // The highest n is the newest.
  const daysBack = `(${reservations} - n) / ${perDay} * interval '24 hours'`;
  const startsAt = `('${stayOnDay(DAYS_AHEAD).startsAt}'::timestamptz - ${daysBack})`;
  const madeAt = `(${startsAt} - interval '${(DAYS_AHEAD + 1) * 24} hours')`;
  const [id, spot, intent] = [
    `md5('r' || n)::uuid::text`,
    `'S' || (${reservations} - n) % ${perDay}`,
    `'pi_' || md5('i' || n)`,
  ];
  const ticketId = `md5('t' || n)::uuid::text`;
  const ofReservation = (column: string): string => `${column} = '${model.reservationId}'`;
  const ofTicket = (column: string): string => `${column} = '${model.ticketId}'`;

  const copies: Copy[] = [
    [
      'reservations',
      ofReservation('id'),
      1,
      {
        id,
        spot,
        code: `upper(left(md5('c' || n), 8))`,
        link_token: `md5('l' || n)`,
        idempotency_key: `md5('k' || n)`,
        plate: `'OLD' || n`,
        phone: `'+4478' || lpad(n::text, 8, '0')`,
        starts_at: startsAt,
        ends_at: `${startsAt} + interval '3 hours'`,
        free_cancellation_until: startsAt,
        created_at: madeAt,
        booked_at: madeAt,
        pay_by: madeAt,
        answer_by: madeAt,
      },
    ],
    [
      'holds',
      ofReservation('reservation_id'),
      1,
      { reservation_id: id, spot, during: `tstzrange(${startsAt}, ${startsAt} + interval '3 hours')` },
    ],
    [
      'payment_attempts',
      ofReservation('reservation_id'),
      1,
      { id: `${id} || '.1'`, reservation_id: id, gateway_id: intent, intent_id: intent, created_at: madeAt },
    ],
    [
      'ledger',
      ofReservation('reservation_id'),
      1,
      {
        id: `'payment:' || ${intent}`,
        payment_id: `'payment:' || ${intent}`,
        reservation_id: id,
        reference: intent,
        at: madeAt,
      },
    ],
    ['timeline', ofReservation('subject_id'), 1, { subject_id: id, at: madeAt }],
    [
      'outbox',
      ofReservation('subject_id'),
      1,
      { id: `${id} || ':' || seq`, subject_id: id, created_at: madeAt },
    ],
    [
      'events',
      ofReservation('key'),
      1,
      { message_id: `'evt_' || md5(n || ':' || seq)`, key: id, received_at: madeAt },
    ],
    ['waits', ofTicket('key'), RESERVATIONS_PER_TICKET, { id: `${ticketId} || ':approval'`, key: ticketId }],
    [
      'tickets',
      ofTicket('id'),
      RESERVATIONS_PER_TICKET,
      {
        id: ticketId,
        wait_id: `${ticketId} || ':approval'`,
        reservation_id: id,
        idempotency_key: `md5('k' || n)`,
        created_at: madeAt,
      },
    ],
  ];
  await db.connection().execute(async (connection) => {
    // For this connection alone. The copies are consistent by construction, so foreign keys need no check.
    await sql`set session_replication_role = replica; set maintenance_work_mem = '1GB'`.execute(connection);
    for (const copy of copies) await copyRows(connection, copy, reservations);
    // All but the newest 20 have been settled.
    await sql
      .raw(
        `insert into attention (id, kind, reference, reservation_id, summary, raised_at, alerted_at, resolved_at, resolved_by)
      select 'att_' || md5('a' || n), 'unmatched_money', n::text, ${id}, 'A payment needs a look.', ${madeAt}, ${madeAt},
        case when n <= ${reservations - 20 * RESERVATIONS_PER_TICKET} then ${madeAt} end, 'finance'
      from generate_series(${RESERVATIONS_PER_TICKET}, ${reservations}, ${RESERVATIONS_PER_TICKET}) n`,
      )
      .execute(connection);
    await sql`reset all`.execute(connection);
  });
  await sql`vacuum analyze`.execute(db);
  await sql`checkpoint`.execute(db);
}

type Copy = [table: string, modelRows: string, every: number, changed: Record<string, string>];

async function copyRows(
  db: Database,
  [table, modelRows, every, changed]: Copy,
  count: number,
): Promise<void> {
  const { rows: columns } = await sql<{ name: string }>`
    select attname as name from pg_attribute
    where attrelid = ${table}::regclass and attnum > 0 and attidentity = '' and attgenerated = '' and not attisdropped`.execute(
    db,
  );
  // Building an index afterwards is much quicker than keeping it up to date.
  const { rows: indexes } = await sql<{ name: string; definition: string }>`
    select indexrelid::regclass::text as name, pg_get_indexdef(indexrelid) as definition from pg_index
    where indrelid = ${table}::regclass and not exists (select from pg_constraint where conindid = indexrelid)`.execute(
    db,
  );
  const names = columns.map(({ name }) => name);
  const statements = [
    ...indexes.map(({ name }) => `drop index ${name}`),
    `with model as materialized (select * from ${table} where ${modelRows})
     insert into ${table} (${names.map((name) => `"${name}"`).join(', ')})
     select ${names.map((name) => changed[name] ?? `model."${name}"`).join(', ')}
     from generate_series(${every}, ${count}, ${every}) n, model`,
    ...indexes.map(({ definition }) => definition),
  ];
  await sql.raw(statements.join(';\n')).execute(db);
}
