import type { Database } from '../db/schema.js';
import { presentReservation, selectViews, type ReservationView } from './view.js';

/** The reservations that a list of tickets or items names, in one query. */
export async function viewReservationsOf(
  db: Database,
  items: { reservationId: string | null }[],
): Promise<Map<string | null, ReservationView>> {
  const ids = items.flatMap(({ reservationId }) => reservationId ?? []);
  const rows = ids.length > 0 ? await selectViews(db).where('id', 'in', ids).execute() : [];
  return new Map(rows.map((row) => [row.id, presentReservation(row)]));
}
