import { z } from 'zod';
import type { Table } from '../journal.js';
import { noSuch } from './errors.js';
import { Expand, Integer, Text } from './params.js';
import type { GatewayRecord } from './records.js';

const Bound = Integer.optional();

export const ListParams = z.strictObject({
  limit: Integer.pipe(z.number().min(1).max(100)).default(10),
  starting_after: Text,
  created: z.strictObject({ gt: Bound, gte: Bound, lt: Bound, lte: Bound }).default({}),
  expand: Expand,
});

export const ListByIntentParams = ListParams.extend({ payment_intent: Text });

/** One page of `rows`, newest first. They are the table's rows, or some of them in the table's order. */
export function listPage<T extends GatewayRecord>(
  table: Pick<Table<T>, 'positionOf'>,
  rows: readonly T[],
  params: z.infer<typeof ListParams>,
  show: (row: T) => object,
): object {
  const { limit, starting_after: cursor } = params;
  const { gt = -1, gte = 0, lt = Infinity, lte = Infinity } = params.created;
  const before = cursor === undefined ? Infinity : table.positionOf(cursor);
  if (before === undefined) throw noSuch('object', cursor ?? '', 'starting_after');

  const found: T[] = [];
  for (
    let position = Math.min(before, rows.length) - 1;
    position >= 0 && found.length <= limit;
    position -= 1
  ) {
    const row = rows[position] as T;
    const inPeriod = row.created > gt && row.created >= gte && row.created < lt && row.created <= lte;
    if (inPeriod && (table.positionOf(row.id) ?? 0) < before) found.push(row);
  }
  return { object: 'list', data: found.slice(0, limit).map(show), has_more: found.length > limit };
}
