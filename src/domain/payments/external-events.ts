import { z } from 'zod';
import { clearAttention, raiseAttention } from '../attention/items.js';
import type { Change } from '../change.js';
import type { Reservation } from '../db/schema.js';
import { derivedId } from '../ids.js';
import { AmountMinor, Currency, Id, line, parseInput } from '../input/fields.js';
import { formatMoney } from '../money.js';
import { isUndecided, tryLockReservation } from '../reservations/reservation.js';
import { storeEvent, type IncomingEvent } from '../waits/events.js';
import { findWait, lockKey } from '../waits/waits.js';
import { paymentWaitId } from './attempts.js';
import { dueMinor } from './balance.js';
import {
  announcePayment,
  PAYMENT_CONFIRMED,
  receivePayment,
  turnPaymentAway,
  type Payment,
} from './receive-payment.js';

const PaymentData = z.object({
  transactionId: line(200),
  amountMinor: AmountMinor.min(1),
  currency: Currency,
});
type PaymentData = z.infer<typeof PaymentData>;

export const ExternalEvent = z.object({
  name: line(100).toLowerCase().meta({ example: PAYMENT_CONFIRMED }),
  key: Id.meta({ description: "The reservation's id." }),
  data: z
    .unknown()
    .optional()
    .meta({ example: { transactionId: 'UPI-4815', amountMinor: 750, currency: 'EUR' } }),
});
export type ExternalEvent = z.infer<typeof ExternalEvent>;

export interface EventReceipt {
  /** The reservations whose wait took the event. */
  matched: string[];
  duplicate: boolean;
}

const UNMATCHED: EventReceipt = { matched: [], duplicate: false };
const DUPLICATE: EventReceipt = { matched: [], duplicate: true };

/** Stores and matches a signed event from any provider. Only a payment can wake anything: decisions need a sign-in. */
export async function receiveExternalEvent(
  change: Change,
  messageId: string,
  { name, key, ...rest }: ExternalEvent,
): Promise<EventReceipt> {
  const data =
    name === PAYMENT_CONFIRMED ? parseInput(z.object({ data: PaymentData }), rest).data : undefined;
  const event: IncomingEvent = { source: 'events', messageId, name, key, data: data ?? {} };
  if (!(await storeEvent(change, event))) return DUPLICATE;
  if (!data) return UNMATCHED;

  // Two events about one transfer must see each other, whichever reservations they name.
  await lockKey(change, transferId(data));
  const reservation = await tryLockReservation(change, key);
  if (!reservation) {
    await raiseUnmatched(change, key, data);
    return UNMATCHED;
  }
  const { transactionId: reference, amountMinor, currency } = data;
  const payment: Payment = {
    id: derivedId('ext', key, reference),
    method: 'external',
    amountMinor,
    currency,
    reference,
  };
  const objection = await objectionTo(change, reservation, payment);
  if (objection) {
    if (!(await turnPaymentAway(change, reservation, payment, objection))) return DUPLICATE;
    await accountForTransfer(change, key, data);
    return UNMATCHED;
  }

  const paid = await receivePayment(change, reservation, payment);
  if (!paid) return DUPLICATE;
  await accountForTransfer(change, key, data);
  if (reservation.status === 'PAY_AT_GATE') return { matched: [key], duplicate: false };
  const isAwaited = isUndecided(reservation) && dueMinor(reservation) > 0;
  const isMatched = isAwaited && (await announcePayment(change, paid, event, { keepIfEarly: true }));
  return isMatched ? { matched: [key], duplicate: false } : UNMATCHED;
}

async function objectionTo(
  change: Change,
  reservation: Reservation,
  { amountMinor, currency }: Payment,
): Promise<'late' | 'mismatched' | undefined> {
  const due = dueMinor(reservation);
  if (currency !== reservation.currency || (due > 0 && amountMinor !== due)) return 'mismatched';
  if (!isUndecided(reservation)) return undefined;
  // The lock holds the timer off until this commits, so the two cannot both win.
  const wait = await findWait(change.tx, paymentWaitId(reservation.id), 'lock');
  return change.now > reservation.payBy || wait?.status === 'TIMED_OUT' ? 'late' : undefined;
}

/** The same for every event about one transfer, whatever key it was sent with. */
function transferId({ transactionId, amountMinor, currency }: PaymentData): string {
  return derivedId('transfer', transactionId, String(amountMinor), currency);
}

async function raiseUnmatched(change: Change, key: string, data: PaymentData): Promise<void> {
  const { amountMinor, currency } = data;
  const otherId = await otherReservationWith(change, key, data);
  const warning = otherId ? ` It is already entered under reservation ${otherId}.` : '';
  await raiseAttention(change, {
    kind: 'unmatched_money',
    reference: transferId(data),
    summary: `${describe(data)} names a reservation that does not exist.${warning}`,
    amountMinor,
    currency,
  });
}

/** A transfer that has just been entered is no longer unmatched, but it may now be counted twice. */
async function accountForTransfer(change: Change, reservationId: string, data: PaymentData): Promise<void> {
  await clearAttention(change, ['unmatched_money'], transferId(data));
  const otherId = await otherReservationWith(change, reservationId, data);
  if (!otherId) return;
  await raiseAttention(change, {
    kind: 'unmatched_money',
    reference: `${transferId(data)} ${reservationId}`,
    reservationId,
    summary: `${describe(data)} is also entered under reservation ${otherId}. Check that it covers both.`,
    amountMinor: data.amountMinor,
    currency: data.currency,
  });
}

async function otherReservationWith(
  { tx }: Change,
  reservationId: string,
  { transactionId, amountMinor, currency }: PaymentData,
): Promise<string | undefined> {
  const entry = await tx
    .selectFrom('ledger')
    .select('reservationId')
    .where('reference', '=', transactionId)
    .where('method', '=', 'external')
    .where('amountMinor', '=', amountMinor)
    .where('currency', '=', currency)
    .where('reservationId', '<>', reservationId)
    .executeTakeFirst();
  return entry?.reservationId;
}

function describe({ transactionId, amountMinor, currency }: PaymentData): string {
  return `Payment ${transactionId} of ${formatMoney(amountMinor, currency)}`;
}
