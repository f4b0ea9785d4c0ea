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

/** Lists run newest first: a page holds the rows whose `seq` is below this. */
export function seqBound({ cursor }: PageRequest): string {
  return cursor ?? String(Number.MAX_SAFE_INTEGER);
}

/** Takes up to `limit + 1` rows: the extra one shows that there is another page. */
export function toPage<Row extends { seq: string }, T>(
  rows: Row[],
  { limit }: PageRequest,
  present: (row: Row) => T,
): Page<T> {
  const shown = rows.slice(0, limit);
  return { data: shown.map(present), nextCursor: rows.length > limit ? (shown.at(-1)?.seq ?? null) : null };
}
