import type { Evidence, ShownReservation, Stay } from './evidence.js';
import { groupBy } from './groups.js';

export function* missoldSpots({ reservations, availability, spots, told }: Evidence): Iterable<string> {
  const live = reservations.filter(({ status }) => status !== 'CANCELLED');
  for (const [spot, holders] of groupBy(live, ({ lotId, spot }) => `${spot} of ${lotId}`)) {
    for (const [position, one] of holders.entries()) {
      const other = holders.slice(position + 1).find((later) => overlap(one, later));
      if (other) yield `Spot ${spot} is sold to both ${one.id} and ${other.id}.`;
    }
  }

  function freeFor(stay: Stay, holders: ShownReservation[]): string[] {
    const taken = new Set(holders.filter((holder) => overlap(holder, stay)).map(({ spot }) => spot));
    return (spots[stay.lotId] ?? []).filter((spot) => !taken.has(spot));
  }
  for (const refusal of told.soldOut) {
    const possibleHolders = reservations.filter(({ id }) => !refusal.released.includes(id));
    const [free] = freeFor(refusal, possibleHolders);
    if (free) yield `${refusal.lotId} was "sold out" from ${refusal.startsAt} while ${free} was free.`;
  }
  for (const offer of availability) {
    const free = freeFor(offer, live).length;
    if (offer.free !== free) {
      yield `${offer.lotId} offers ${offer.free} spots from ${offer.startsAt}, but ${free} are free.`;
    }
  }
}

function overlap(one: Stay, other: Stay): boolean {
  return (
    one.lotId === other.lotId &&
    Date.parse(one.startsAt) < Date.parse(other.endsAt) &&
    Date.parse(other.startsAt) < Date.parse(one.endsAt)
  );
}
