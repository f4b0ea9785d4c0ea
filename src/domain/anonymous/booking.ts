import { sql } from 'kysely';
import type { Change } from '../change.js';
import { after, DAY_MS, HOUR_MS } from '../clock.js';
import type { Database, Lot, Reservation } from '../db/schema.js';
import type { Stay } from '../lots/stay.js';
import { invalidField, Refusal } from '../refusal.js';
import { book, type BookingRequest } from '../reservations/book.js';
import type { Store } from '../store.js';
import { lockKey } from '../waits/waits.js';
import { forgetOldAllowances, spendAllowance, type Allowance } from './allowances.js';

/** The caller and the actor for everyone without a key. */
export const DRIVER = 'driver';

const PAY_AT_GATE_STARTS_WITHIN_MS = 2 * HOUR_MS;
const PAY_AT_GATE_LASTS_AT_MOST_MS = DAY_MS;
export const PAY_AT_GATE_RULE =
  'Paying at the gate is for stays that start within two hours and last no more than a day.';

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
      if (reservation.allowPayAtGate && !mayPayAtGate(lot, reservation, change.now)) {
        throw new Refusal('gateway_unavailable', PAY_AT_GATE_RULE);
      }
      await spendAllowance(change, PER_ADDRESS, address);
      for (const recipient of [reservation.phone, reservation.email]) {
        if (recipient) await spendAllowance(change, PER_RECIPIENT, recipient);
      }
      await forgetOldAllowances(change);
      await keepWithinShare(change, reservation, lot);
    },
  });
}

export function listPublicLots(db: Database): Promise<Lot[]> {
  return db.selectFrom('lots').selectAll().where('isPublic', '=', sql.lit(true)).orderBy('name').execute();
}

/** A booking that costs nothing to abandon must be near and short. */
export function mayPayAtGate(lot: Lot, { startsAt, endsAt }: Stay, now: Date): boolean {
  return (
    lot.allowPayAtGate &&
    startsAt <= after(now, PAY_AT_GATE_STARTS_WITHIN_MS) &&
    endsAt <= after(startsAt, PAY_AT_GATE_LASTS_AT_MOST_MS)
  );
}

/** The count includes the new reservation. One spot is always allowed, or a small lot could never be booked. */
async function keepWithinShare(change: Change, { startsAt, endsAt }: Stay, lot: Lot): Promise<void> {
  // Held until the commit, so each booking of a rush counts all those before it.
  await lockKey(change, `anonymous share of ${lot.id}`);
  const { taken } = await change.tx
    .selectFrom('reservations')
    .select(sql<number>`count(distinct spot)::int`.as('taken'))
    // Spelled as in the index reservations_anonymous_unpaid.
    .where(
      sql<boolean>`caller_id = ${sql.lit(DRIVER)} and status <> 'CANCELLED' and (status <> 'COMPLETED' or amount_minor = 0)`,
    )
    .where('lotId', '=', lot.id)
    .where('endsAt', '>', startsAt)
    .where('startsAt', '<', endsAt)
    .executeTakeFirstOrThrow();
  if (taken === 1) return;

  const spotsNeeded = Math.ceil((taken * 100) / lot.anonymousSharePercent);
  const isLargeEnough = await change.tx
    .selectFrom('spots')
    .select('name')
    .where('lotId', '=', lot.id)
    .where('state', '=', sql.lit('OPEN'))
    .offset(spotsNeeded - 1)
    .limit(1)
    .executeTakeFirst();
  if (isLargeEnough) return;
  throw new Refusal(
    'rate_limited',
    'Too many bookings for these times are still unpaid. Try again in a few minutes, or choose other times.',
    { retryAfterSeconds: 60 },
  );
}
