import { sql } from 'kysely';
import { batched } from '../db/batched.js';
import type { Database, Lot } from '../db/schema.js';
import { seqBound, toPage, type Page, type PageRequest } from '../page.js';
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

export async function listLots(db: Database, page: PageRequest): Promise<Page<LotSummary>> {
  const rows = await db
    .selectFrom('lots')
    .selectAll()
    .where('seq', '<', seqBound(page))
    .orderBy('seq', 'desc')
    .limit(page.limit + 1)
    .execute();
  return toPage(rows, page, summarise);
}

function summarise({ seq: _seq, ...lot }: Lot): LotSummary {
  return lot;
}
