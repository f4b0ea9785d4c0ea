import type { VNode } from 'preact';
import { parseInput } from '../../domain/input/fields.js';
import { formatInstant } from '../../domain/input/times.js';
import { SearchQuery, searchReservations } from '../../domain/reservations/search.js';
import type { StaffPage, StaffVisit } from '../http/staff.js';
import { money } from '../ui/format.js';
import { Input } from '../ui/forms.js';
import { ConsoleLayout } from '../ui/layouts.js';
import { Empty, Pager, Plate } from '../ui/parts.js';
import { Status } from '../ui/reservations.js';

export const searchPage: StaffPage = {
  path: '/console/reservations',
  permission: 'searchReservations',
  view: showSearch,
};

async function showSearch({ store, query }: StaffVisit): Promise<VNode> {
  const q = query.q?.replace(/\s+/g, ' ');
  const { data, nextCursor } = await searchReservations(
    store.db,
    parseInput(SearchQuery, { limit: 25, ...query, q }),
  );
  return (
    <ConsoleLayout title="Reservations">
      <form class="lookup" role="search">
        <Input name="q" label="Plate, phone, email, booking code or payment id" value={q} maxLength={254} />
        <button class="primary">Search</button>
      </form>
      {data.length === 0 ? (
        <Empty icon="search" title={q ? `Nothing matches “${q}”` : 'No reservations yet'}>
          {q ? 'Search needs the whole plate, number or id.' : 'They appear here as soon as a spot is held.'}
        </Empty>
      ) : (
        <ul class="rows">
          {data.map((reservation) => (
            <li>
              <div>
                <p class="tags">
                  <a class="row-link code" href={`/console/reservations/${reservation.id}`}>
                    {reservation.code}
                  </a>
                  <Plate plate={reservation.plate} />
                </p>
                <p class="muted small">
                  {reservation.lotName}, spot {reservation.spot} ·{' '}
                  {formatInstant(reservation.startsAt, reservation.timeZone)}
                </p>
              </div>
              <div class="row-end">
                <p class="strong">{money(reservation.amountMinor, reservation.currency)}</p>
                <Status of={reservation} />
              </div>
            </li>
          ))}
        </ul>
      )}
      <Pager nextCursor={nextCursor} />
    </ConsoleLayout>
  );
}
