import { z } from 'zod';
import { raiseAttention } from '../attention/items.js';
import type { Change } from '../change.js';
import type { Reservation } from '../db/schema.js';
import { derivedId } from '../ids.js';
import { AmountMinor, Currency, Id, line, parseInput } from '../input/fields.js';
import { formatMoney } from '../money.js';
import { isUndecided, tryLockReservation } from '../reservations/reservation.js';
import { storeEvent, type IncomingEvent } from '../waits/events.js';
import { findWait } from '../waits/waits.js';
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
  if (objection)
    return (await turnPaymentAway(change, reservation, payment, objection)) ? UNMATCHED : DUPLICATE;

  const paid = await receivePayment(change, reservation, payment);
  if (!paid) return DUPLICATE;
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

function raiseUnmatched(change: Change, key: string, data: PaymentData): Promise<void> {
  const { transactionId, amountMinor, currency } = data;
  return raiseAttention(change, {
    kind: 'unmatched_money',
    reference: derivedId('ext', key, transactionId),
    summary: `Payment ${transactionId} of ${formatMoney(amountMinor, currency)} names a reservation that does not exist.`,
    amountMinor,
    currency,
  });
}
