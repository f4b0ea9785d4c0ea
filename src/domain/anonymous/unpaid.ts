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

/** A reservation keeps no address, so each one leaves a mark under the address's hash for one payment wait. */
export async function keepWithinAddressCap(
  change: Change,
  { id, payBy }: Reservation,
  address: string,
): Promise<void> {
  const prefix = derivedId('booked', address);
  await leaveMark(change, prefix + id, payBy);
  const marks = await change.tx
    .selectFrom('allowances')
    .select('id')
    // Every id that starts with the prefix: the rest is hexadecimal.
    .where((eb) => eb.between('id', prefix, `${prefix}z`))
    .where('resetsAt', '>', change.now)
    .execute();
  if (marks.length <= MAX_UNPAID_PER_ADDRESS) return;

  const ids = marks.map((mark) => mark.id.slice(prefix.length));
  const unpaid = await change.tx
    .selectFrom('reservations')
    .select('id')
    .where('id', 'in', ids)
    .where(IS_ANONYMOUS_AND_UNPAID)
    .execute();
  if (unpaid.length <= MAX_UNPAID_PER_ADDRESS) return;
  throw new Refusal(
    'rate_limited',
    'Too many bookings from your network are still unpaid. Pay for one or cancel it, or try again in a few minutes.',
    { retryAfterSeconds: 60 },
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
