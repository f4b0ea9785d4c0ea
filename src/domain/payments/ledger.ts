import { sql } from 'kysely';
import type { Change } from '../change.js';
import type { Database, LedgerEntry, Reservation } from '../db/schema.js';

export type NewEntry = Omit<LedgerEntry, 'seq' | 'actor' | 'at'>;

/** Returns false if this movement is in the ledger already. */
export async function appendToLedger({ tx, actor, now }: Change, entry: NewEntry): Promise<boolean> {
  const appended = await tx
    .insertInto('ledger')
    .values({ ...entry, actor, at: now })
    .onConflict((conflict) => conflict.column('id').doNothing())
    .returning('id')
    .executeTakeFirst();
  return appended !== undefined;
}

export function findLedgerEntry(db: Database, id: string): Promise<LedgerEntry | undefined> {
  return db.selectFrom('ledger').selectAll().where('id', '=', id).executeTakeFirst();
}

export function readLedgerOf(db: Database, reservationId: string): Promise<LedgerEntry[]> {
  return db
    .selectFrom('ledger')
    .selectAll()
    .where('reservationId', '=', reservationId)
    .orderBy('seq')
    .execute();
}

export function gatewayPaymentId(intentId: string): string {
  return `payment:${intentId}`;
}

/**
 * Recomputes a locked reservation's totals from its ledger and refunds, and lowers its cost by
 * `forgivenMinor`. Money in another currency is left out: it only ever goes back whole.
 */
export function recount({ tx }: Change, id: string, forgivenMinor = 0): Promise<Reservation> {
  const ledgerTotal = (...kinds: LedgerEntry['kind'][]): ReturnType<typeof sql<number>> =>
    sql<number>`(select coalesce(abs(sum(l.amount_minor)), 0) from ledger l
      where l.reservation_id = reservations.id and l.currency = reservations.currency
        and l.kind in (${sql.join(kinds.map((kind) => sql.lit(kind)))}))`;
  return tx
    .updateTable('reservations')
    .set({
      costMinor: sql<number>`greatest(0, cost_minor - ${forgivenMinor})`,
      paidMinor: ledgerTotal('payment'),
      refundedMinor: ledgerTotal('refund', 'refund_reversal', 'repayment'),
      disputedMinor: ledgerTotal('dispute', 'dispute_reversal'),
      refundingMinor: sql<number>`(select coalesce(sum(r.amount_minor), 0) from refunds r
        where r.reservation_id = reservations.id and r.currency = reservations.currency
          and r.status in ('ORDERED', 'PENDING', 'BY_HAND'))`,
    })
    .where('id', '=', id)
    .returningAll()
    .executeTakeFirstOrThrow();
}
