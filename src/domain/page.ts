import { sql, type RawBuilder, type SelectQueryBuilder } from 'kysely';
import { z } from 'zod';

export const MAX_PAGE_SIZE = 200;

export const PageRequest = z.object({
  limit: z.coerce.number().int().min(1).max(MAX_PAGE_SIZE).default(50),
  cursor: z
    .string()
    .regex(/^\d{1,15}$/, 'must be the nextCursor of an earlier page')
    .optional(),
});
export type PageRequest = z.infer<typeof PageRequest>;

export interface Page<T> {
  data: T[];
  nextCursor: string | null;
}

/** Reads one page of a query, newest first by `seq`. */
export async function readPage<DB, Table extends keyof DB, Row extends { seq: string }, T>(
  query: SelectQueryBuilder<DB, Table, Row>,
  { cursor = String(Number.MAX_SAFE_INTEGER), limit }: PageRequest,
  present: (row: Row) => T,
  seq: RawBuilder<string> = sql`seq`,
): Promise<Page<T>> {
  const rows: Row[] = await query
    .where(sql<boolean>`${seq} < ${cursor}`)
    .orderBy(seq, 'desc')
    // The extra row shows that there is another page.
    .limit(limit + 1)
    .execute();
  const shown = rows.slice(0, limit);
  return { data: shown.map(present), nextCursor: rows.length > limit ? (shown.at(-1)?.seq ?? null) : null };
}
