import { sql } from 'kysely';
import type { Change } from '../change.js';
import { after, DAY_MS, HOUR_MS } from '../clock.js';
import type { Database, Lot, Reservation } from '../db/schema.js';
import { formatInstant } from '../input/times.js';
import type { Stay } from '../lots/stay.js';
import { isFailingFast, readBreaker } from '../payments/breaker-state.js';
import { invalidField, Refusal } from '../refusal.js';
import { book, type BookingRequest } from '../reservations/book.js';
import { isBooked } from '../reservations/reservation.js';
import type { Store } from '../store.js';
import { lockKey } from '../waits/waits.js';
import { forgetOldAllowances, spendAllowance, type Allowance } from './allowances.js';
import { keepWithinAddressCap, keepWithinShare } from './unpaid.js';

/** The caller and the actor for everyone without a key. */
export const DRIVER = 'driver';

const NEAR_MS = 2 * HOUR_MS;
const SHORT_MS = DAY_MS;
const NEAR_AND_SHORT = 'stays that start within two hours and last no more than a day';
export const PAY_AT_GATE_RULE = `Paying at the gate is for ${NEAR_AND_SHORT}.`;
export const FREE_STAY_RULE = `Free parking can be booked for ${NEAR_AND_SHORT}.`;
export const PAYMENT_NOT_STARTED = 'We could not start the payment. Nothing was booked or charged.';

const PER_ADDRESS: Allowance = {
  name: 'address',
  uses: 20,
  windowMs: HOUR_MS,
  refusal: 'Too many bookings have come from your network. Try again in an hour.',
};
const PER_RECIPIENT: Allowance = {
  name: 'recipient',
  uses: 6,
  windowMs: 6 * HOUR_MS,
  refusal: 'Too many bookings have been made with this phone number or email. Try again in a few hours.',
};

export interface Visitor {
  /** The network address, or for IPv6 the subnet. */
  address: string;
  idempotencyKey: string;
  acceptsPayAtGate: boolean;
}

/** Books for someone without a key: in a public lot, and within the limits on such callers. */
export async function bookAnonymously(
  store: Store,
  { address, idempotencyKey, acceptsPayAtGate }: Visitor,
  request: BookingRequest,
): Promise<Reservation> {
  // Before anything else, so that no answer tells a private lot from a missing one.
  const isOffered = (await listPublicLots(store.db)).some(({ id }) => id === request.lotId);
  if (!isOffered) throw invalidField('lotId', 'is not open for booking');

  return book(store, { id: DRIVER, name: DRIVER, idempotencyKey }, request, {
    allowPayAtGate: acceptsPayAtGate,
    async admit(change, reservation, lot) {
      await refuseUnlessPayable(change, reservation, lot);
      // This lock and the address's row are held until the commit, so each booking of a rush sees all before it.
      await lockKey(change, `anonymous share of ${lot.id}`);
      await refuseSecondBooking(change, reservation);
      await spendAllowance(change, PER_ADDRESS, address);
      for (const recipient of [reservation.phone, reservation.email]) {
        if (recipient) await spendAllowance(change, PER_RECIPIENT, recipient);
      }
      await keepWithinAddressCap(change, reservation, lot, address);
      await forgetOldAllowances(change);
      await keepWithinShare(change, reservation, lot);
    },
  });
}

export function listPublicLots(db: Database): Promise<Lot[]> {
  return db.selectFrom('lots').selectAll().where('isPublic', '=', sql.lit(true)).orderBy('name').execute();
}

export function mayPayAtGate(lot: Lot, stay: Stay, now: Date): boolean {
  return lot.allowPayAtGate && isNearAndShort(stay, now);
}

export function breaksFreeStayRule(stay: Stay & { amountMinor: number }, now: Date): boolean {
  return stay.amountMinor === 0 && !isNearAndShort(stay, now);
}

/** Asked of every booking that never lapses and costs nothing to abandon. */
function isNearAndShort({ startsAt, endsAt }: Stay, now: Date): boolean {
  return startsAt <= after(now, NEAR_MS) && endsAt <= after(startsAt, SHORT_MS);
}

async function refuseUnlessPayable({ tx, now }: Change, reservation: Reservation, lot: Lot): Promise<void> {
  if (breaksFreeStayRule(reservation, now)) throw new Refusal('invalid_request', FREE_STAY_RULE);
  if (reservation.allowPayAtGate) {
    if (!mayPayAtGate(lot, reservation, now)) throw new Refusal('gateway_unavailable', PAY_AT_GATE_RULE);
  } else if (reservation.amountMinor > 0 && isFailingFast(await readBreaker(tx), now)) {
    // Left to `book`, it would be committed as cancelled, and each try would use up an allowance.
    throw new Refusal('gateway_unavailable', PAYMENT_NOT_STARTED);
  }
}

/** A form fetched again has a new nonce. Anyone can type a plate and a phone, so the link is not given away. */
async function refuseSecondBooking({ tx }: Change, reservation: Reservation): Promise<void> {
  const { id, lotId, plate, phone, startsAt, endsAt, timeZone } = reservation;
  const earlier = await tx
    .selectFrom('reservations')
    .select(['status', 'payBy'])
    .where((eb) => eb.and({ callerId: DRIVER, lotId, plate, phone }))
    .where('endsAt', '>', startsAt)
    .where('startsAt', '<', endsAt)
    .where('status', '<>', 'CANCELLED')
    .where('id', '<>', id)
    .executeTakeFirst();
  if (!earlier) return;
  throw new Refusal(
    'action_not_available',
    isBooked(earlier)
      ? 'This car is already booked here for some of these times. To see or cancel that booking, open the link that we texted you.'
      : `A spot is already held for this car for some of these times. To pay, find that page in your browser’s history. Unpaid, the hold lapses ${formatInstant(earlier.payBy, timeZone)}, and you can then book again.`,
  );
}
