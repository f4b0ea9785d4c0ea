import { sql } from 'kysely';
import type { Change } from '../change.js';
import { writeWithNext } from '../db/pipeline.js';
import type { Database, PaymentAttempt, Reservation, Wait } from '../db/schema.js';
import { notFound } from '../refusal.js';
import { isUndecided, lockReservation } from '../reservations/reservation.js';
import { storeEvent, type IncomingEvent } from '../waits/events.js';
import { dueMinor } from './balance.js';
import { BREAKER_COLUMNS, type BreakerState } from './breaker-state.js';
import type { GatewayPayment } from './gateway-facts.js';
import { gatewayPaymentId } from './ledger.js';
import { announcePayment, PAYMENT_CONFIRMED, receivePayment, turnPaymentAway } from './receive-payment.js';

export type Attempt = Pick<
  PaymentAttempt,
  'id' | 'reservationId' | 'number' | 'status' | 'amountMinor' | 'gatewayId'
>;

export interface PaymentState {
  reservation: Reservation;
  /** The latest one. All before it are void. */
  attempt: (Attempt & { isVoidOrdered: boolean }) | null;
  waitStatus: Wait['status'] | null;
  breaker: BreakerState;
}

export function paymentWaitId(reservationId: string): string {
  return `${reservationId}:payment`;
}

/** All that a payment step decides on. The breaker rides along, so it costs no round trip of its own. */
export async function readPaymentState(db: Database, id: string): Promise<PaymentState> {
  const row = await db
    .selectFrom(['reservations', 'breaker'])
    .selectAll('reservations')
    .select(BREAKER_COLUMNS)
    .select([
      sql<PaymentState['attempt']>`(
        select json_build_object('id', id, 'reservationId', reservation_id, 'number', number, 'status', status,
          'amountMinor', amount_minor, 'gatewayId', gateway_id, 'isVoidOrdered', void_ordered_at is not null)
        from payment_attempts where reservation_id = reservations.id order by number desc limit 1)`.as(
        'attempt',
      ),
      sql<Wait['status'] | null>`(select status from waits where id = ${paymentWaitId(id)})`.as('waitStatus'),
    ])
    .where('reservations.id', '=', id)
    .executeTakeFirst();
  if (!row) throw notFound('reservation');
  const { attempt, waitStatus, state, failures, generation, blockedUntil, ...reservation } = row;
  return { reservation, attempt, waitStatus, breaker: { state, failures, generation, blockedUntil } };
}

export interface PlannedAttempt {
  attemptId: string;
  reservationId: string;
  number: number;
  amountMinor: number;
  currency: string;
}

/** Derived from stored state alone, so every retry and every twin uses the same idempotency keys. */
export function planAttempt({ reservation, attempt }: PaymentState): PlannedAttempt {
  const number = (attempt?.number ?? 0) + 1;
  const { id: reservationId, currency } = reservation;
  return {
    attemptId: `${reservationId}.${number}`,
    reservationId,
    number,
    amountMinor: dueMinor(reservation),
    currency,
  };
}

/**
 * Commits the gateway's id: the only one that is ever confirmed or shown to a payer.
 * Returns nothing if the reservation has moved on, which is what shuts out a stalled twin.
 */
export async function commitAttempt(
  change: Change,
  { attemptId, reservationId, number, amountMinor }: PlannedAttempt,
  { gatewayId, intentId, payerUrl }: GatewayPayment,
  isStillWanted: (reservation: Reservation) => boolean = isUndecided,
): Promise<PaymentAttempt | undefined> {
  const reservation = await lockReservation(change, reservationId);
  if (!isStillWanted(reservation) || dueMinor(reservation) !== amountMinor) return undefined;
  const attempt = await change.tx
    .insertInto('paymentAttempts')
    .values({
      id: attemptId,
      reservationId,
      number,
      status: 'OPEN',
      amountMinor,
      gatewayId,
      intentId,
      payerUrl,
      createdAt: change.now,
    })
    .onConflict((conflict) => conflict.doNothing())
    .returningAll()
    .executeTakeFirst();
  if (!attempt) return undefined;
  if (reservation.status === 'HELD') {
    const pending = change.tx.updateTable('reservations').set({ status: 'PAYMENT_PENDING' });
    await writeWithNext(change.tx, pending.where('id', '=', reservationId));
  }
  change.note(reservationId, 'payment.started', { attempt: number, gatewayId });
  return attempt;
}

/** Applies what the gateway shows, if that is final. Safe to repeat, in any order, from any process. */
export async function recordAttemptResult(
  change: Change,
  attempt: Attempt,
  shown: GatewayPayment,
  { wakeSaga }: { wakeSaga: boolean },
): Promise<Reservation> {
  const reservation = await lockReservation(change, attempt.reservationId);
  if (shown.state !== 'paid' && shown.state !== 'void') return reservation;
  const closed = await change.tx
    .updateTable('paymentAttempts')
    .set({ status: shown.state === 'paid' ? 'PAID' : 'VOID', intentId: shown.intentId, payerUrl: null })
    .where('id', '=', attempt.id)
    .where('status', '=', 'OPEN')
    .executeTakeFirst();
  if (closed.numUpdatedRows === 0n) return reservation;
  if (shown.state === 'void') {
    change.note(reservation.id, 'payment.voided', { gatewayId: attempt.gatewayId });
    return reservation;
  }

  const { amountMinor, currency } = shown;
  const reference = shown.intentId ?? shown.gatewayId;
  const payment = {
    id: gatewayPaymentId(reference),
    method: 'gateway',
    amountMinor,
    currency,
    reference,
  } as const;
  if (amountMinor !== attempt.amountMinor || currency !== reservation.currency) {
    await turnPaymentAway(change, reservation, payment, 'mismatched');
    return reservation;
  }
  const paid = (await receivePayment(change, reservation, payment)) ?? reservation;
  if (wakeSaga && isUndecided(paid)) {
    const event: IncomingEvent = {
      source: 'gateway',
      messageId: reference,
      name: PAYMENT_CONFIRMED,
      key: paid.id,
      data: { transactionId: reference, amountMinor, currency },
    };
    await storeEvent(change, event);
    await announcePayment(change, paid, event, { ignoreDeadline: true });
  }
  return paid;
}

export function findAttempt(db: Database, id: string): Promise<PaymentAttempt | undefined> {
  return db.selectFrom('paymentAttempts').selectAll().where('id', '=', id).executeTakeFirst();
}

/** The one attempt that is payable or paid, if there is one. */
export function findLiveAttempt(db: Database, reservationId: string): Promise<PaymentAttempt | undefined> {
  return db
    .selectFrom('paymentAttempts')
    .selectAll()
    .where('reservationId', '=', reservationId)
    .where('status', '<>', sql.lit('VOID'))
    .executeTakeFirst();
}
