import { sql } from 'kysely';
import type { Database } from '../db/schema.js';
import type { AttentionKind } from './kinds.js';

export interface Unfinished {
  kind: 'hold' | 'unknown_payment' | 'refund' | 'wait';
  count: number;
  oldestAt: Date | null;
}

/** How much work of each kind is open, and since when. */
export async function readUnfinished(db: Database): Promise<Unfinished[]> {
  const { rows } = await sql<Unfinished>`
    select 'hold' as kind, count(*)::int as count, min(created_at) as oldest_at
      from reservations where status = 'HELD'
    union all
    -- Waiting for the gateway's word, and not for the payer.
    select 'unknown_payment', count(*)::int, min(since) from (
      select greatest(a.created_at, w.deadline) as since
        from reservations r
        join payment_attempts a on a.reservation_id = r.id and a.status = 'OPEN' and a.void_ordered_at is null
        left join waits w on w.id = r.id || ':payment'
        where r.status = 'PAYMENT_PENDING' and (w.status is null or w.status = 'TIMED_OUT')
      union all
      select void_ordered_at from payment_attempts where status = 'OPEN' and void_ordered_at is not null
    ) unknown
    union all
    select 'refund', count(*)::int, min(created_at) from refunds where status in ('ORDERED', 'PENDING')
    union all
    select 'wait', count(*)::int, min(opened_at) from waits where status = 'OPEN'`.execute(db);
  return rows;
}

export function countOpenAttention(db: Database): Promise<{ kind: AttentionKind; count: number }[]> {
  return db
    .selectFrom('attention')
    .select(['kind', sql<number>`count(*)::int`.as('count')])
    .where('resolvedAt', 'is', null)
    .groupBy('kind')
    .execute();
}
