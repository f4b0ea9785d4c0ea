import { sql } from 'kysely';
import { z } from 'zod';
import type { Database } from '../db/schema.js';
import { foldPlate, line } from '../input/fields.js';
import { tryPhone } from '../input/phone.js';
import { PageRequest, readPage, type Page } from '../page.js';
import { presentReservation, selectViews, type ReservationView } from './view.js';

export const SearchQuery = PageRequest.extend({
  q: line(254)
    .or(z.string().regex(/^\s*$/))
    .optional()
    .meta({ description: "A plate, phone, email, booking code, id, or a gateway's or bank's id." }),
});
export type SearchQuery = z.infer<typeof SearchQuery>;

/** Newest first. Every way of matching is an exact one on an index. */
export async function searchReservations(db: Database, query: SearchQuery): Promise<Page<ReservationView>> {
  const typed = query.q?.trim();
  let rows = selectViews(db);
  if (typed) {
    const phones = await phoneReadings(db, typed);
    const [lower, folded] = [typed.toLowerCase(), foldPlate(typed)];
    rows = rows.where(
      'id',
      '=',
      sql<string>`any(array(
        select id from reservations
        where id = ${lower} or email = ${lower} or plate = ${folded} or code = ${folded} or phone = any(${phones})
        union all select reservation_id from payment_attempts where gateway_id = ${typed} or intent_id = ${typed}
        union all select reservation_id from ledger where reference = ${typed}
        union all select reservation_id from refunds where gateway_id = ${typed} or id = ${lower}))`,
    );
  }
  // With a search term, "+ 0" keeps the planner from walking every reservation in order.
  const seq = typed ? sql<string>`seq + 0` : sql<string>`seq`;
  return readPage(rows, query, presentReservation, seq);
}

/** The numbers that this text could be: international, with its plus lost, or national where a lot is. */
async function phoneReadings(db: Database, typed: string): Promise<string[]> {
  if (/\p{L}/u.test(typed)) return [];
  const lots = await db.selectFrom('lots').select('country').distinct().execute();
  const readings = [
    tryPhone(`+${typed.replace(/^(\+|00)/, '')}`, null),
    ...lots.map(({ country }) => tryPhone(typed, country)),
  ];
  return readings.filter((phone) => phone !== undefined);
}
