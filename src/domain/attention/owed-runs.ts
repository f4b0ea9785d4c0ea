import { sql } from 'kysely';
import type { Database } from '../db/schema.js';
import type { Run } from '../runs.js';

export interface OwedRun extends Run {
  reservationId: string | null;
  /** When its next step was, or will be, due. */
  dueAt: Date;
  /** Set where the run is held up by the gateway rather than by us. */
  awaits: 'payment' | 'refund' | 'pending_refund' | null;
  amountMinor: number | null;
  currency: string | null;
}

/** Every workflow that the stored state still calls for, whatever Temporal remembers. One query, on partial indexes. */
export async function listOwedRuns(db: Database): Promise<OwedRun[]> {
  const { rows } = await sql<OwedRun>`
    with unfinished as (
      select r.*, (select deadline from waits where key = r.id and status = 'OPEN') as deadline,
        exists (select from payment_attempts where reservation_id = r.id and status = 'OPEN') as can_charge
      from reservations r
      where status in ('HELD', 'PAYMENT_PENDING') or (status = 'CANCELLED' and released_at is null)
        or link_requested_at is not null
    )
    select 'reserveAndPrepay' as workflow, id, id as reservation_id, pay_by as due_at,
        case when can_charge then 'payment' end as awaits, amount_minor, currency
      from unfinished where status in ('HELD', 'PAYMENT_PENDING')
    union all
    select case when booked_at is null then 'reserveAndPrepay' else 'cancelReservation' end, id, id, cancelled_at,
        null, null, null
      from unfinished where status = 'CANCELLED' and released_at is null
    union all
    select 'collectByLink', id, id, coalesce(deadline, link_requested_at), null, null, null
      from unfinished where link_requested_at is not null
    union all
    select 'voidPayment', a.id, a.reservation_id, a.void_ordered_at, 'payment', a.amount_minor,
        (select currency from reservations where id = a.reservation_id)
      from payment_attempts a where a.status = 'OPEN' and a.void_ordered_at is not null
    union all
    select 'refund', id, reservation_id, created_at,
        case status when 'PENDING' then 'pending_refund' else 'refund' end, amount_minor, currency
      from refunds where status in ('ORDERED', 'PENDING')
    union all
    select 'ticketApproval', t.id, t.reservation_id,
        coalesce(t.decided_at, case when t.notified_at is null then w.opened_at else w.deadline end), null, null, null
      from tickets t join waits w on w.id = t.wait_id where t.finished_at is null`.execute(db);
  return rows;
}
