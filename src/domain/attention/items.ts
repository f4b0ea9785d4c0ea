import { sql } from 'kysely';
import { z } from 'zod';
import type { Change } from '../change.js';
import type { AttentionItem, Database } from '../db/schema.js';
import { derivedId } from '../ids.js';
import { Id, word } from '../input/fields.js';
import { PageRequest, readPage, type Page } from '../page.js';
import { SYSTEM } from '../store.js';
import { ACTIONS_BY_KIND, ATTENTION_ACTIONS, ATTENTION_KINDS, type AttentionKind } from './kinds.js';

export interface Concern {
  kind: AttentionKind;
  reference: string;
  /** Goes into alert mail, so it holds nothing personal. */
  summary: string;
  reservationId?: string | null;
  ticketId?: string | null;
  amountMinor?: number | null;
  currency?: string | null;
  isAlerted?: boolean;
}

export function attentionId(kind: AttentionKind, reference: string): string {
  return derivedId('att', kind, reference);
}

/** Raises an item once. One that cleared by itself can come back; one that a person settled cannot. */
export async function raiseAttention(change: Change, { isAlerted, ...concern }: Concern): Promise<void> {
  const fresh = { ...concern, raisedAt: change.now, alertedAt: isAlerted ? change.now : null };
  const raised = await change.tx
    .insertInto('attention')
    .values({ id: attentionId(concern.kind, concern.reference), ...fresh })
    .onConflict((conflict) =>
      conflict
        .column('id')
        .doUpdateSet({ ...fresh, resolvedAt: null, resolvedBy: null, resolution: null })
        .where('attention.resolvedBy', '=', SYSTEM),
    )
    .returning('id')
    .executeTakeFirst();
  const subjectId = concern.ticketId ?? concern.reservationId;
  if (raised && subjectId) {
    change.note(subjectId, 'attention.raised', { kind: concern.kind, summary: concern.summary });
  }
}

export async function isRaised(db: Database, kind: AttentionKind, reference: string): Promise<boolean> {
  const item = await db
    .selectFrom('attention')
    .select('id')
    .where('id', '=', attentionId(kind, reference))
    .executeTakeFirst();
  return item !== undefined;
}

/** Closes items whose cause has gone away. */
export async function clearAttention(
  change: Change,
  kinds: AttentionKind[],
  ...references: string[]
): Promise<void> {
  const ids = kinds.flatMap((kind) => references.map((reference) => attentionId(kind, reference)));
  await clearAttentionByIds(change, ids);
}

export function clearAttentionByIds(change: Change, ids: string[]): Promise<void> {
  return resolveAttention(change, ids, SYSTEM, 'Cleared by itself');
}

export async function resolveAttention(
  { tx, now }: Change,
  ids: string[],
  resolvedBy: string,
  resolution: string,
): Promise<void> {
  await tx
    .updateTable('attention')
    .set({ resolvedAt: now, resolvedBy, resolution })
    .where('id', '=', sql<string>`any(${ids})`)
    .where('resolvedAt', 'is', null)
    .execute();
}

export const AttentionView = z
  .object({
    id: z.string(),
    kind: z.enum(ATTENTION_KINDS),
    status: z.enum(['open', 'resolved']),
    summary: z.string(),
    reservationId: z.string().nullable(),
    ticketId: z.string().nullable(),
    amountMinor: z.number().int().nullable(),
    currency: z.string().nullable(),
    actions: z.array(z.enum(ATTENTION_ACTIONS)),
    raisedAt: z.date(),
    resolvedAt: z.date().nullable(),
    resolvedBy: z.string().nullable(),
    resolution: z.string().nullable(),
  })
  .meta({ id: 'AttentionItem' });
export type AttentionView = z.infer<typeof AttentionView>;

export function presentAttention(item: AttentionItem): AttentionView {
  const { seq: _seq, reference: _reference, alertedAt: _alertedAt, ...shown } = item;
  return item.resolvedAt
    ? { ...shown, status: 'resolved', actions: [] }
    : { ...shown, status: 'open', actions: [...ACTIONS_BY_KIND[item.kind]] };
}

export const AttentionQuery = PageRequest.extend({
  status: word(['open', 'resolved']).default('open'),
  kind: word(ATTENTION_KINDS).optional(),
  reservationId: Id.optional(),
});
export type AttentionQuery = z.infer<typeof AttentionQuery>;

export function listAttention(db: Database, query: AttentionQuery): Promise<Page<AttentionView>> {
  let items = db
    .selectFrom('attention')
    .selectAll()
    .where('resolvedAt', query.status === 'open' ? 'is' : 'is not', null);
  if (query.kind) items = items.where('kind', '=', query.kind);
  if (query.reservationId) items = items.where('reservationId', '=', query.reservationId);
  return readPage(items, query, presentAttention);
}
