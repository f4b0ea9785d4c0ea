import { sql } from 'kysely';
import { batched } from '../db/batched.js';
import type { Database, Lot } from '../db/schema.js';
import { readPage, type Page, type PageRequest } from '../page.js';
import { notFound } from '../refusal.js';

export type LotSummary = Omit<Lot, 'seq'>;

export interface LotView extends LotSummary {
  spots: string[];
  closedSpots: string[];
}

export const findLot = batched(async (db, ids: readonly string[]): Promise<(Lot | undefined)[]> => {
  const lots = await db
    .selectFrom('lots')
    .selectAll()
    .where('id', '=', sql<string>`any(${[...new Set(ids)]})`)
    .execute();
  return ids.map((id) => lots.find((lot) => lot.id === id));
});

export async function getLot(db: Database, id: string): Promise<Lot> {
  const lot = await findLot(db, id);
  if (!lot) throw notFound('lot');
  return lot;
}

export async function viewLot(db: Database, id: string): Promise<LotView> {
  const lot = await getLot(db, id);
  const spots = await db
    .selectFrom('spots')
    .select(['name', 'state'])
    .where('lotId', '=', id)
    .where('state', '<>', 'REMOVED')
    .orderBy('position')
    .execute();
  return {
    ...summarise(lot),
    spots: spots.map(({ name }) => name),
    closedSpots: spots.filter(({ state }) => state === 'CLOSED').map(({ name }) => name),
  };
}

export function listLots(db: Database, page: PageRequest): Promise<Page<LotSummary>> {
  const rows = db.selectFrom('lots').selectAll();
  return readPage(rows, page, summarise);
}

function summarise({ seq: _seq, ...lot }: Lot): LotSummary {
  return lot;
}
