import { sql, type RawBuilder, type SelectQueryBuilder } from 'kysely';
import type { Database, Schema } from '../db/schema.js';

/** Stands in for an erased record's request hash, and so marks the record. */
export const ERASED = 'erased';

/** Reservations that still hold personal data, were over by `overBy`, and are owed nothing more. */
export function settledReservations(
  db: Database,
  overBy: Date,
): SelectQueryBuilder<Schema, 'reservations', { id: string }> {
  return db
    .selectFrom('reservations')
    .select('id')
    .where('requestHash', '<>', ERASED)
    .where(
      sql<boolean>`((status = 'COMPLETED' and ends_at <= ${overBy}) or released_at <= ${overBy})
        and refunding_minor = 0 and link_requested_at is null
        and not exists (select from payment_attempts a where a.reservation_id = reservations.id and a.status = 'OPEN')
        and not exists (select from attention i where i.reservation_id = reservations.id and i.resolved_at is null)
        and not ${hasUnsentMessages('reservations')}
        and not exists (select from tickets where reservation_id = reservations.id and not ${IS_TICKET_SETTLED})`,
    );
}

/** Tickets that still hold personal data, and are owed nothing more. */
export function settledTickets(db: Database): SelectQueryBuilder<Schema, 'tickets', { id: string }> {
  return db.selectFrom('tickets').select('id').where('requestHash', '<>', ERASED).where(IS_TICKET_SETTLED);
}

const IS_TICKET_SETTLED = sql<boolean>`(tickets.finished_at is not null
  and not exists (select from attention i where i.ticket_id = tickets.id and i.resolved_at is null)
  and not ${hasUnsentMessages('tickets')})`;

function hasUnsentMessages(table: 'reservations' | 'tickets'): RawBuilder<boolean> {
  return sql`exists (select from outbox o where o.subject_id = ${sql.table(table)}.id and o.status = 'PENDING')`;
}
