import { sql, type RawBuilder } from 'kysely';
import type { Database, Lot } from '../db/schema.js';
import type { Store } from '../store.js';
import { quote, readStay, type Stay, type StayRequest, type Terms } from './stay.js';

/**
 * Holds the first spot that is free for the whole stay; returns nothing if there is none.
 * The exclusion constraint settles races, so bookings of one lot do not queue behind a lock.
 */
export async function takeSpot(
  tx: Database,
  reservationId: string,
  lotId: string,
  stay: Stay,
): Promise<string | undefined> {
  // First pass over spots that others are taking. If that finds none, wait for them: they may roll back.
  for (let locking = sql`skip locked`; ; locking = sql``) {
    const { rows } = await sql<{ spot: string }>`
      insert into holds (reservation_id, lot_id, spot, during)
      select ${reservationId}, lot_id, name, ${rangeOf(stay)} ${freeSpots(lotId, stay)}
      order by position limit 1 for no key update ${locking}
      on conflict on constraint holds_never_overlap do nothing
      returning spot`.execute(tx);
    if (rows[0]) return rows[0].spot;
    const { isFree } = await tx.selectNoFrom(hasFreeSpot(lotId, stay).as('isFree')).executeTakeFirstOrThrow();
    if (!isFree) return undefined;
  }
}

export async function dropHold(tx: Database, reservationId: string): Promise<void> {
  await tx.deleteFrom('holds').where('reservationId', '=', reservationId).execute();
}

export function hasFreeSpot(lotId: string, stay: Stay): RawBuilder<boolean> {
  return sql<boolean>`exists (select ${freeSpots(lotId, stay)})`;
}

export interface Availability extends Stay, Terms {
  free: number;
}

export async function checkAvailability(
  { db, clock }: Store,
  lot: Lot,
  request: StayRequest,
): Promise<Availability> {
  const stay = readStay(request, lot);
  const terms = quote(lot, stay, clock());
  const { free } = await db
    .selectNoFrom(sql<number>`(select count(*)::int ${freeSpots(lot.id, stay)})`.as('free'))
    .executeTakeFirstOrThrow();
  return { free, ...terms, ...stay };
}

// "not in" makes PostgreSQL read the overlapping holds once and hash them.
function freeSpots(lotId: string, stay: Stay): RawBuilder<unknown> {
  return sql`from spots where lot_id = ${lotId} and state = 'OPEN'
    and name not in (select spot from holds where lot_id = ${lotId} and during && ${rangeOf(stay)})`;
}

function rangeOf({ startsAt, endsAt }: Stay): RawBuilder<string> {
  return sql<string>`tstzrange(${startsAt}::timestamptz, ${endsAt}::timestamptz)`;
}
