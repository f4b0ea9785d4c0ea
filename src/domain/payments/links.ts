import { raiseAttention } from '../attention/items.js';
import type { Change } from '../change.js';
import { after, HOUR_MS } from '../clock.js';
import type { Reservation } from '../db/schema.js';
import { tellPaymentLink } from '../messages/driver-messages.js';
import { formatMoney } from '../money.js';
import { Refusal } from '../refusal.js';
import {
  isUndecided,
  lockReservation,
  refuseIfCancelled,
  updateReservation,
} from '../reservations/reservation.js';
import { getWait, handleOf, openWait, type WaitHandle } from '../waits/waits.js';
import { findLiveAttempt } from './attempts.js';
import { dueMinor } from './balance.js';
import { PAYMENT_CONFIRMED } from './receive-payment.js';
import { stopCollecting } from './void-orders.js';

/** The gateway closes a checkout after 24 hours; we close it first. */
const LINK_OPEN_FOR_MS = 23 * HOUR_MS;

/** "Collect later": the driver gets a payment link as soon as the gateway can make one. */
export async function requestPaymentLink(change: Change, id: string): Promise<void> {
  const reservation = await lockReservation(change, id);
  refuseIfCancelled(reservation);
  if (dueMinor(reservation) === 0) throw new Refusal('nothing_due', 'This booking is already paid.');
  if (isUndecided(reservation)) {
    throw new Refusal('payment_in_progress', 'A payment is still open for this booking. Check the car in.');
  }
  // Every request is stamped: one made after a link's deadline must outlive the closing of that link.
  await updateReservation(change, id, { linkRequestedAt: change.now });
  change.note(id, 'payment.link_requested');
  change.start({ workflow: 'collectByLink', id });
}

export function wantsLink({ status, linkRequestedAt }: Reservation): boolean {
  return status === 'PAY_AT_GATE' && linkRequestedAt !== null;
}

/** Sends the link to the open checkout and waits on it. Returns null if it is no longer wanted. */
export async function awaitLinkPayment(change: Change, id: string): Promise<WaitHandle | null> {
  const reservation = await lockReservation(change, id);
  const attempt = await findLiveAttempt(change.tx, id);
  if (!wantsLink(reservation) || !attempt?.payerUrl || attempt.voidOrderedAt) return null;
  tellPaymentLink(change, reservation, attempt.id, attempt.payerUrl);
  const wait = await openWait(change, {
    id: linkWaitId(attempt.id),
    workflow: 'collectByLink',
    key: id,
    step: 'collect',
    events: [PAYMENT_CONFIRMED],
    needs: 'any',
    deadline: after(attempt.createdAt, LINK_OPEN_FOR_MS),
  });
  return handleOf(wait);
}

/**
 * Ends one link and the requests that it answered, and leaves later ones alone.
 * The void is only ordered, so another link can be asked for at once, even while the gateway is down.
 */
export async function closePaymentLink(change: Change, id: string, waitId: string): Promise<void> {
  const { linkRequestedAt } = await lockReservation(change, id);
  const attempt = await findLiveAttempt(change.tx, id);
  if (attempt && linkWaitId(attempt.id) === waitId) await stopCollecting(change, id);
  const { deadline } = await getWait(change.tx, waitId);
  if (linkRequestedAt && linkRequestedAt < deadline)
    await updateReservation(change, id, { linkRequestedAt: null });
}

/** Forgets the request of a booking that has since been paid or cancelled. */
export async function dropNeedlessRequest(change: Change, id: string): Promise<void> {
  if ((await lockReservation(change, id)).status === 'PAY_AT_GATE') return;
  await stopCollecting(change, id);
  await updateReservation(change, id, { linkRequestedAt: null });
}

/** Ends a request that no link can answer, and tells staff, who believe that one is on its way. */
export async function giveUpOnLink(change: Change, id: string, why: string): Promise<void> {
  const reservation = await lockReservation(change, id);
  await updateReservation(change, id, { linkRequestedAt: null });
  if (!wantsLink(reservation)) return;
  const { currency } = reservation;
  const amountMinor = dueMinor(reservation);
  await raiseAttention(change, {
    kind: 'link_failed',
    reference: `${id} ${change.now.toISOString()}`,
    reservationId: id,
    summary: `No payment link for ${formatMoney(amountMinor, currency)} was sent: ${why}.`,
    amountMinor,
    currency,
  });
}

function linkWaitId(attemptId: string): string {
  return `${attemptId}:link`;
}
