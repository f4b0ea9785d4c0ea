import { sql } from 'kysely';
import type { Database } from '../db/schema.js';
import { formatMoney } from '../money.js';
import type { Difference } from './compare.js';

const BATCH_SIZE = 500;

/** Keeps the ids that the gateway has listed in PostgreSQL, so that an audit's memory stays flat. */
export class Sightings {
  private constructor(private readonly connection: Database) {}

  static with<T>(db: Database, work: (sightings: Sightings) => Promise<T>): Promise<T> {
    return db.connection().execute(async (connection) => {
      await sql`create temporary table audit_seen (reference text collate "C" primary key)`.execute(
        connection,
      );
      try {
        return await work(new Sightings(connection));
      } finally {
        await sql`drop table audit_seen`.execute(connection);
      }
    });
  }

  async add(references: string[]): Promise<void> {
    await sql`insert into audit_seen select unnest(${references}::text[]) on conflict do nothing`.execute(
      this.connection,
    );
  }

  /** Our payments and refunds, begun within the period, that the gateway did not list. */
  async *missing(from: Date, until: Date): AsyncGenerator<Difference> {
    for (let afterSeq = '0'; ;) {
      const { rows } = await sql<Omit<Difference, 'summary'> & { seq: string; kind: string }>`
        select l.seq, l.kind, l.reference, l.reservation_id, abs(l.amount_minor) as amount_minor, l.currency
        from ledger l
        where l.seq > ${afterSeq} and l.method = 'gateway' and l.kind in ('payment', 'refund')
          and l.at >= ${from} and l.at <= ${until}
          and not exists (select from audit_seen s where s.reference = l.reference)
          -- The gateway lists by when a thing began, which can be long before we learnt how it ended.
          and not exists (select from payment_attempts a where a.intent_id = l.reference and a.created_at < ${from})
          and not exists (select from refunds r where r.gateway_id = l.reference and r.created_at < ${from})
        order by l.seq limit ${BATCH_SIZE}`.execute(this.connection);
      for (const { seq, kind, ...entry } of rows) {
        afterSeq = seq;
        const money = formatMoney(entry.amountMinor, entry.currency);
        yield {
          ...entry,
          summary: `Our books show a ${kind} of ${money} as ${entry.reference}; the gateway has none.`,
        };
      }
      if (rows.length < BATCH_SIZE) return;
    }
  }
}
