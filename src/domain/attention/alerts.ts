import { randomUUID } from 'node:crypto';
import type { Change } from '../change.js';
import type { AttentionItem } from '../db/schema.js';

const MAX_LISTED = 50;

/** Mails the items that nobody has been told of yet, as one digest: an outage can raise thousands. */
export async function mailNewItems(change: Change): Promise<void> {
  const { alertEmail, publicUrl } = change.settings;
  if (!alertEmail) return;
  const items = await change.tx
    .updateTable('attention')
    .set({ alertedAt: change.now })
    .where('alertedAt', 'is', null)
    .where('resolvedAt', 'is', null)
    .returning(['seq', 'kind', 'summary', 'reservationId', 'ticketId'])
    .execute();
  if (items.length === 0) return;

  const oldest = items.sort((one, other) => Number(one.seq) - Number(other.seq)).slice(0, MAX_LISTED);
  const lines = oldest.map((item) => `- ${item.kind}: ${item.summary}${subjectOf(item)}`);
  if (items.length > MAX_LISTED) lines.push(`- and ${items.length - MAX_LISTED} more`);
  const id = `alert:${randomUUID()}`;
  change.send(id, id, {
    channel: 'email',
    kind: 'alert',
    to: alertEmail,
    subject: `Holdfast: ${items.length} new ${items.length === 1 ? 'item needs' : 'items need'} attention`,
    body: `${lines.join('\n')}\n\n${publicUrl}/console/attention`,
  });
}

function subjectOf({ ticketId, reservationId }: Pick<AttentionItem, 'ticketId' | 'reservationId'>): string {
  if (ticketId) return ` (ticket ${ticketId})`;
  return reservationId ? ` (reservation ${reservationId})` : '';
}
