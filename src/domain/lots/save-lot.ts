import { sql } from 'kysely';
import { isSupportedCountry } from 'libphonenumber-js';
import { IANAZone } from 'luxon';
import { z } from 'zod';
import type { Change } from '../change.js';
import { AmountMinor, Currency, line } from '../input/fields.js';
import { tellMoved } from '../messages/driver-messages.js';
import { invalidField, Refusal } from '../refusal.js';
import { lockReservation, updateReservation } from '../reservations/reservation.js';
import { transact, type Store } from '../store.js';
import { dropHold, takeSpot } from './holds.js';
import { viewLot, type LotView } from './lots.js';

export const MAX_SPOTS = 20_000;

export const LotId = z
  .string()
  .trim()
  .toLowerCase()
  .regex(/^[A-Za-z0-9][\w.-]{0,63}$/, 'must be up to 64 letters, digits, dots, hyphens or underscores');

const SpotNames = z.array(line(32)).max(MAX_SPOTS);

export const LotRequest = z.strictObject({
  name: line(100),
  timeZone: line(64)
    .refine((zone) => IANAZone.isValidZone(zone), 'must be an IANA time zone, such as Europe/Berlin')
    .meta({ example: 'Europe/Berlin' }),
  country: line(2)
    .toUpperCase()
    .refine((country): boolean => isSupportedCountry(country), 'must be a country code, such as DE')
    .nullish()
    .meta({ description: 'Lets drivers type phone numbers without a country code.' }),
  currency: Currency,
  hourlyRateMinor: AmountMinor,
  spots: SpotNames,
  closedSpots: SpotNames.default([]).meta({ description: 'Spots that exist but are not for sale.' }),
  allowPayAtGate: z.boolean().default(true).meta({ description: 'Book unpaid while the gateway is down.' }),
  freeCancellationMinutes: z
    .number()
    .int()
    .min(0)
    .max(527_040)
    .default(0)
    .meta({ description: 'Cancelling is free until this long before the start.' }),
  cancellationFeePercent: z
    .number()
    .int()
    .min(0)
    .max(100)
    .default(100)
    .meta({ description: 'The share of the price that is kept after that.' }),
  isPublic: z.boolean().default(false).meta({ description: 'Offer the lot on the booking page.' }),
  anonymousSharePercent: z
    .number()
    .int()
    .min(1)
    .max(100)
    .default(25)
    .meta({ description: 'The share of the lot that unpaid bookings from that page may take.' }),
});
export type LotRequest = z.infer<typeof LotRequest>;

/** Creates or replaces a lot. Bookings keep their price and terms; those on a lost spot are moved. */
export async function saveLot(
  store: Store,
  actor: string,
  id: string,
  request: LotRequest,
): Promise<LotView> {
  const { spots, closedSpots, ...rest } = request;
  const fields = { ...rest, country: rest.country ?? null };
  checkSpotNames(spots, closedSpots);
  await transact(store, actor, async (change) => {
    await change.tx
      .insertInto('lots')
      .values({ id, ...fields })
      .onConflict((conflict) => conflict.column('id').doUpdateSet(fields))
      .execute();
    await moveBookings(change, id, await saveSpots(change, id, spots, closedSpots));
  });
  return viewLot(store.db, id);
}

function checkSpotNames(spots: string[], closedSpots: string[]): void {
  const seen = new Set<string>();
  for (const name of spots) {
    if (seen.has(name.toUpperCase())) throw invalidField('spots', `lists ${name} twice`);
    seen.add(name.toUpperCase());
  }
  const unknown = closedSpots.find((name) => !seen.has(name.toUpperCase()));
  if (unknown) throw invalidField('closedSpots', `lists ${unknown}, which is not in spots`);
}

/** Returns the spots that are not for sale. Updating a spot waits for any booking that is taking it. */
async function saveSpots(
  { tx }: Change,
  lotId: string,
  spots: string[],
  closedSpots: string[],
): Promise<string[]> {
  const stored = await tx.selectFrom('spots').select('name').where('lotId', '=', lotId).execute();
  // "a1" is the stored "A1": as a second spot it would sell one place twice.
  const spelling = new Map(stored.map(({ name }) => [name.toUpperCase(), name]));
  const names = spots.map((name) => spelling.get(name.toUpperCase()) ?? name);
  const closed = new Set(closedSpots.map((name) => name.toUpperCase()));
  const states = names.map((name) => (closed.has(name.toUpperCase()) ? 'CLOSED' : 'OPEN'));
  await sql`
    insert into spots (lot_id, name, state, position)
    select ${lotId}, * from unnest(${names}::text[], ${states}::text[]) with ordinality
    on conflict (lot_id, name) do update set state = excluded.state, position = excluded.position
    where (spots.state, spots.position) <> (excluded.state, excluded.position)`.execute(tx);
  const removed = await tx
    .updateTable('spots')
    .set({ state: 'REMOVED' })
    .where('lotId', '=', lotId)
    .where('state', '<>', 'REMOVED')
    .where('name', '<>', sql<string>`all(${names})`)
    .returning('name')
    .execute();
  return [...removed.map(({ name }) => name), ...names.filter((_, index) => states[index] === 'CLOSED')];
}

async function moveBookings(change: Change, lotId: string, lostSpots: string[]): Promise<void> {
  if (lostSpots.length === 0) return;
  const affected = await change.tx
    .selectFrom('holds')
    .select('reservationId')
    .where('lotId', '=', lotId)
    .where('spot', '=', sql<string>`any(${lostSpots})`)
    .where('during', '&&', sql<string>`tstzrange(${change.now}::timestamptz, null)`)
    .orderBy('during')
    .execute();
  const reservationIds: string[] = [];
  for (const { reservationId } of affected) {
    if (!(await moveBooking(change, reservationId))) reservationIds.push(reservationId);
  }
  if (reservationIds.length > 0) {
    throw new Refusal(
      'spots_in_use',
      'Some bookings on these spots are parked already, or have nowhere to move to. Nothing was changed.',
      { reservationIds },
    );
  }
}

async function moveBooking(change: Change, id: string): Promise<boolean> {
  const reservation = await lockReservation(change, id);
  if (reservation.status === 'CANCELLED') return true;
  if (reservation.checkedInAt) return false;
  await dropHold(change.tx, id);
  const spot = await takeSpot(change.tx, id, reservation.lotId, reservation);
  if (!spot) return false;
  const moved = await updateReservation(change, id, { spot });
  change.note(id, 'reservation.moved', { from: reservation.spot, to: spot });
  if (moved.bookedAt) tellMoved(change, moved);
  return true;
}
