import { sql } from 'kysely';
import type { Change } from '../change.js';
import type { Lot, Reservation } from '../db/schema.js';
import { derivedId } from '../ids.js';
import type { Stay } from '../lots/stay.js';
import { Refusal } from '../refusal.js';
import { leaveMark } from './allowances.js';

const MAX_UNPAID_PER_ADDRESS = 3;

/** Spelled as in the index reservations_anonymous_unpaid. */
const IS_ANONYMOUS_AND_UNPAID = sql<boolean>`caller_id = 'driver' and status <> 'CANCELLED' and (status <> 'COMPLETED' or amount_minor = 0)`;

/** The counts include the new reservation. */
export async function keepWithinAddressCap(
  change: Change,
  reservation: Reservation,
  lot: Lot,
  address: string,
): Promise<void> {
  const ids = await markAsBookedFrom(change, reservation, address);
  if (ids.length === 1) return;

  const unpaid = await change.tx
    .selectFrom('reservations')
    .select('lotId')
    .where('id', 'in', ids)
    .where(IS_ANONYMOUS_AND_UNPAID)
    .execute();
  const inThisLot = unpaid.filter(({ lotId }) => lotId === lot.id).length;
  // In a small lot the cap alone would let one address take the whole share.
  const leavesRoom = inThisLot <= 1 || (await shareHolds(change, lot, inThisLot + 1));
  if (leavesRoom && unpaid.length <= MAX_UNPAID_PER_ADDRESS) return;
  throw tooManyUnpaid(
    'Too many bookings from your network are still unpaid. Pay for one or cancel it, or try again in a few minutes.',
  );
}

/** The count includes the new reservation. One spot is always allowed, or a small lot could never be booked. */
export async function keepWithinShare(change: Change, { startsAt, endsAt }: Stay, lot: Lot): Promise<void> {
  const { taken } = await change.tx
    .selectFrom('reservations')
    .select(sql<number>`count(distinct spot)::int`.as('taken'))
    .where(IS_ANONYMOUS_AND_UNPAID)
    .where('lotId', '=', lot.id)
    .where('endsAt', '>', startsAt)
    .where('startsAt', '<', endsAt)
    .executeTakeFirstOrThrow();
  if (taken === 1 || (await shareHolds(change, lot, taken))) return;
  throw tooManyUnpaid(
    'Too many bookings for these times are still unpaid. Try again in a few minutes, or choose other times.',
  );
}

/**
 * A reservation keeps no address, so each one leaves a mark under the address's hash for one payment wait.
 * Returns the ids of all the reservations that are marked so.
 */
async function markAsBookedFrom(
  change: Change,
  { id, payBy }: Reservation,
  address: string,
): Promise<string[]> {
  const prefix = derivedId('booked', address);
  await leaveMark(change, prefix + id, payBy);
  const marks = await change.tx
    .selectFrom('allowances')
    .select('id')
    // Every id that starts with the prefix: the rest is hexadecimal.
    .where((eb) => eb.between('id', prefix, `${prefix}z`))
    .where('resetsAt', '>', change.now)
    .execute();
  return marks.map((mark) => mark.id.slice(prefix.length));
}

/** Looks for the last open spot that the lot would need, which costs less than counting a large lot. */
async function shareHolds({ tx }: Change, lot: Lot, unpaidSpots: number): Promise<boolean> {
  const spotsNeeded = Math.ceil((unpaidSpots * 100) / lot.anonymousSharePercent);
  const last = await tx
    .selectFrom('spots')
    .select('name')
    .where('lotId', '=', lot.id)
    .where('state', '=', sql.lit('OPEN'))
    .offset(spotsNeeded - 1)
    .limit(1)
    .executeTakeFirst();
  return last !== undefined;
}

function tooManyUnpaid(message: string): Refusal {
  return new Refusal('rate_limited', message, { retryAfterSeconds: 60 });
}
