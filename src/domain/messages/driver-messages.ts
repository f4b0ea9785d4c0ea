import { randomUUID } from 'node:crypto';
import type { Change } from '../change.js';
import type { Reason, Refund, Reservation } from '../db/schema.js';
import { formatInstant } from '../input/times.js';
import { formatMoney } from '../money.js';
import { dueMinor } from '../payments/balance.js';
import { privateLink } from '../reservations/reservation.js';
import { notify } from './notify.js';

export function tellConfirmed(change: Change, reservation: Reservation): void {
  const paid = formatMoney(reservation.costMinor, reservation.currency);
  notify(change, reservation, {
    kind: 'reservation_confirmed',
    subject: `Parking confirmed: ${reservation.code}`,
    body: `Parking confirmed. ${describe(reservation)} Paid ${paid}. ${privateLink(change.settings, reservation)}`,
  });
}

export function tellPayAtGate(change: Change, reservation: Reservation): void {
  const due = formatMoney(dueMinor(reservation), reservation.currency);
  notify(change, reservation, {
    kind: 'pay_at_gate',
    subject: `Parking booked, pay at the gate: ${reservation.code}`,
    body: `Parking booked. ${describe(reservation)} We could not take payment online: please pay ${due} at the gate. ${privateLink(change.settings, reservation)}`,
  });
}

export function tellPaidInFull(change: Change, reservation: Reservation): void {
  notify(change, reservation, {
    kind: 'payment_received',
    subject: `Payment received: ${reservation.code}`,
    body: `Thank you. Parking booking ${reservation.code} is now paid in full.`,
  });
}

export function tellPaymentLink(
  change: Change,
  reservation: Reservation,
  attemptId: string,
  url: string,
): void {
  const due = formatMoney(dueMinor(reservation), reservation.currency);
  notify(change, reservation, {
    kind: 'payment_link',
    about: attemptId,
    subject: `Payment due: ${reservation.code}`,
    body: `${due} is due for parking booking ${reservation.code} at ${reservation.lotName}. Please pay today: ${url}`,
  });
}

const CANCELLED_BECAUSE: Record<Reason, string> = {
  cancelled: '',
  card_declined: ': the card was declined',
  payment_expired: ': it was not paid in time',
  gateway_unavailable: ': we could not take the payment',
  not_paid: ': it was not paid',
};

export function tellCancelled(change: Change, reservation: Reservation, refundMinor: number): void {
  const { code, lotName, reason, costMinor, currency } = reservation;
  const sentences = [
    `Parking booking ${code} at ${lotName} is cancelled${CANCELLED_BECAUSE[reason ?? 'cancelled']}.`,
    costMinor > 0 && `The fee is ${formatMoney(costMinor, currency)}.`,
    refundMinor > 0 && `We are refunding ${formatMoney(refundMinor, currency)}.`,
  ];
  notify(change, reservation, {
    kind: 'reservation_cancelled',
    subject: `Parking cancelled: ${code}`,
    body: sentences.filter(Boolean).join(' '),
  });
}

export function tellMoved(change: Change, reservation: Reservation): void {
  notify(change, reservation, {
    kind: 'spot_changed',
    about: randomUUID(),
    subject: `Your parking spot has changed: ${reservation.code}`,
    body: `Your parking spot has changed. ${describe(reservation)}`,
  });
}

export function tellMoneyGoesBack(change: Change, reservation: Reservation, refund: Refund): void {
  const booking = `${reservation.status === 'CANCELLED' ? 'cancelled ' : ''}parking booking ${reservation.code}`;
  const how = refund.status === 'BY_HAND' ? 'Our staff will repay it to you.' : 'We are refunding it.';
  notify(change, reservation, {
    kind: 'money_returned',
    about: refund.id,
    subject: `We are returning a payment: ${reservation.code}`,
    body: `We received ${formatMoney(refund.amountMinor, refund.currency)} for ${booking} that we cannot keep. ${how}`,
  });
}

export function tellRefundFailed(change: Change, reservation: Reservation, debt: Refund): void {
  notify(change, reservation, {
    kind: 'refund_failed',
    about: debt.id,
    subject: `Correction: your refund failed: ${reservation.code}`,
    body: `Correction: our refund for parking booking ${reservation.code} failed. We still owe you ${formatMoney(debt.amountMinor, debt.currency)}, and our staff will repay it.`,
  });
}

function describe({ lotName, spot, plate, startsAt, endsAt, timeZone, code }: Reservation): string {
  const stay = `${formatInstant(startsAt, timeZone)} to ${formatInstant(endsAt, timeZone)}`;
  return `${lotName}, spot ${spot}, ${plate}, ${stay}. Code ${code}.`;
}
