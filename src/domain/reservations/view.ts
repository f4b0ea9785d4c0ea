import { sql, type SelectQueryBuilder } from 'kysely';
import { z } from 'zod';
import type { Database, Reservation, Schema } from '../db/schema.js';
import { dueMinor } from '../payments/balance.js';
import { notFound } from '../refusal.js';
import { Execution, openWaitOn, type OpenWait } from '../waits/execution.js';
import { executionOf } from './execution.js';

const Minor = z.number().int();

export const ReservationView = z
  .object({
    id: z.string(),
    code: z.string().meta({ description: 'For the driver to quote at the gate.' }),
    status: z.enum(['HELD', 'PAYMENT_PENDING', 'PAY_AT_GATE', 'COMPLETED', 'CANCELLED']),
    reason: z
      .enum(['card_declined', 'payment_expired', 'gateway_unavailable', 'not_paid', 'cancelled'])
      .optional(),
    lotId: z.string(),
    lotName: z.string(),
    timeZone: z.string(),
    spot: z.string(),
    startsAt: z.date(),
    endsAt: z.date(),
    plate: z.string().nullable(),
    driver: z.object({ phone: z.string().nullable(), email: z.string().nullable() }),
    paymentMethod: z.enum(['card', 'checkout', 'external']),
    currency: z.string(),
    amountMinor: Minor.meta({ description: 'The price at booking.' }),
    costMinor: Minor.meta({ description: 'The price after any cancellation or granted refund.' }),
    paidMinor: Minor,
    refundedMinor: Minor,
    refundingMinor: Minor.meta({ description: 'Owed to the driver and under way.' }),
    disputedMinor: Minor,
    dueMinor: Minor,
    paymentUrl: z.string().optional().meta({ description: 'Where to send the payer.' }),
    freeCancellationUntil: z.date(),
    cancellationFeeMinor: Minor,
    checkedInAt: z.date().nullable(),
    createdAt: z.date(),
    execution: Execution,
  })
  .meta({ id: 'Reservation' });
export type ReservationView = z.infer<typeof ReservationView>;

export type ViewRow = Reservation & { wait: OpenWait | null; payerUrl: string | null };

export async function viewReservation(db: Database, id: string): Promise<ReservationView> {
  const row = await selectViews(db).where('id', '=', id).executeTakeFirst();
  if (!row) throw notFound('reservation');
  return presentReservation(row);
}

/** Reservations with all that their view needs, in one query. */
export function selectViews(db: Database): SelectQueryBuilder<Schema, 'reservations', ViewRow> {
  return db
    .selectFrom('reservations')
    .selectAll()
    .select([
      openWaitOn('reservations.id').as('wait'),
      sql<string | null>`(select payer_url from payment_attempts a
        where a.reservation_id = reservations.id and a.status = 'OPEN' and a.void_ordered_at is null)`.as(
        'payerUrl',
      ),
    ]);
}

export function presentReservation(row: Reservation & Partial<ViewRow>): ReservationView {
  return {
    id: row.id,
    code: row.code,
    status: row.status,
    reason: row.reason ?? undefined,
    lotId: row.lotId,
    lotName: row.lotName,
    timeZone: row.timeZone,
    spot: row.spot,
    startsAt: row.startsAt,
    endsAt: row.endsAt,
    plate: row.plate,
    driver: { phone: row.phone, email: row.email },
    paymentMethod: row.paymentMethod,
    currency: row.currency,
    amountMinor: row.amountMinor,
    costMinor: row.costMinor,
    paidMinor: row.paidMinor,
    refundedMinor: row.refundedMinor,
    refundingMinor: row.refundingMinor,
    disputedMinor: row.disputedMinor,
    dueMinor: dueMinor(row),
    paymentUrl: (row.wait && row.payerUrl) ?? undefined,
    freeCancellationUntil: row.freeCancellationUntil,
    cancellationFeeMinor: row.cancellationFeeMinor,
    checkedInAt: row.checkedInAt,
    createdAt: row.createdAt,
    execution: executionOf(row, row.wait ?? null),
  };
}
