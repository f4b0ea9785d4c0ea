import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { stringify } from 'csv-stringify';
import { sql, type SelectQueryBuilder } from 'kysely';
import { DateTime } from 'luxon';
import { z } from 'zod';
import type { Database, LedgerEntry, Schema } from '../db/schema.js';
import { Id } from '../input/fields.js';
import { readInstant } from '../input/times.js';
import { getLot } from '../lots/lots.js';
import { minorDigits } from '../money.js';
import { PageRequest, readPage, type Page } from '../page.js';

const Bound = z.string().max(64).optional();

export const LedgerFilter = z.object({
  from: Bound.meta({
    description: "A date or time. Without an offset it is read in the lot's zone, or in UTC.",
    example: '2030-05-17',
  }),
  to: Bound.meta({
    description: 'A date includes that whole day; a time is exclusive.',
    example: '2030-05-17',
  }),
  lotId: Id.optional(),
  reservationId: Id.optional(),
});
export type LedgerFilter = z.infer<typeof LedgerFilter>;

export const LedgerQuery = PageRequest.extend(LedgerFilter.shape);
export type LedgerQuery = z.infer<typeof LedgerQuery>;

export type LedgerLine = LedgerEntry & { lotId: string; code: string; plate: string | null };

const COLUMNS = [
  'at',
  'kind',
  'method',
  'amount',
  'amountMinor',
  'currency',
  'reservationId',
  'code',
  'lotId',
  'plate',
  'reference',
  'actor',
  'id',
];
const BATCH_SIZE = 2000;

export async function listLedger(db: Database, query: LedgerQuery): Promise<Page<Omit<LedgerLine, 'seq'>>> {
  const { lines } = await selectLines(db, query);
  return readPage(lines, query, ({ seq: _seq, ...line }) => line, sql`ledger.seq`);
}

/** Streams the ledger as CSV, oldest first, a batch at a time. `open` is called once the filter is known to be good. */
export async function exportLedger(
  db: Database,
  filter: LedgerFilter,
  open: () => NodeJS.WritableStream,
): Promise<void> {
  const { lines } = await selectLines(db, filter);
  async function* read(): AsyncGenerator<object> {
    for (let afterSeq: string | undefined = '0'; afterSeq;) {
      const batch: LedgerLine[] = await lines
        .where('ledger.seq', '>', afterSeq)
        .orderBy('ledger.seq')
        .limit(BATCH_SIZE)
        .execute();
      for (const line of batch)
        yield { ...line, amount: line.amountMinor / 10 ** (minorDigits(line.currency) ?? 0) };
      afterSeq = batch.at(BATCH_SIZE - 1)?.seq;
    }
  }
  const csv = stringify({
    header: true,
    columns: COLUMNS,
    // The mark makes a spreadsheet read UTF-8; the escape keeps people's text from running as a formula.
    bom: true,
    escape_formulas: true,
    // Where the list separator is a semicolon, bare text could start a cell of its own.
    quoted_string: true,
    record_delimiter: 'windows',
    // A negative amount is a number, not a formula.
    cast: {
      date: (at) => at.toISOString(),
      number: (amount) => ({ value: String(amount), escape_formulas: false }),
    },
  });
  await pipeline(Readable.from(read()), csv, open());
}

async function selectLines(
  db: Database,
  { from, to, lotId, reservationId }: LedgerFilter,
): Promise<{ lines: SelectQueryBuilder<Schema, 'ledger' | 'reservations', LedgerLine> }> {
  const zone = lotId ? (await getLot(db, lotId)).timeZone : 'UTC';
  let lines = db
    .selectFrom('ledger')
    .innerJoin('reservations', 'reservations.id', 'ledger.reservationId')
    .selectAll('ledger')
    .select(['lotId', 'code', 'plate']);
  if (from) lines = lines.where('at', '>=', readBound('from', from, zone, 0));
  if (to) lines = lines.where('at', '<', readBound('to', to, zone, 1));
  if (lotId) lines = lines.where('lotId', '=', lotId);
  if (reservationId) lines = lines.where('reservationId', '=', reservationId);
  return { lines };
}

function readBound(field: string, typed: string, zone: string, daysLater: number): Date {
  const day = DateTime.fromFormat(typed.trim(), 'yyyy-MM-dd', { zone });
  return day.isValid
    ? day.plus({ days: daysLater }).startOf('day').toJSDate()
    : readInstant(field, typed, zone);
}
