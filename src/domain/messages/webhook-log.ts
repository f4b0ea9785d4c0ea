import type { Selectable } from 'kysely';
import type { Database, Schema } from '../db/schema.js';
import { readPage, type Page, type PageRequest } from '../page.js';
import type { Store } from '../store.js';
import type { Message, OutboxEntry } from './envelope.js';

export type WebhookDelivery = Omit<Selectable<Schema['webhookDeliveries']>, 'seq'>;

export async function logWebhookDelivery(
  { db, clock }: Store,
  { id, subjectId, envelope, attempts }: OutboxEntry<Message>,
  outcome: { succeeded: boolean; result: string },
): Promise<void> {
  // The rest of the URL may hold a credential.
  const { origin, pathname } = new URL(envelope.to);
  await db
    .insertInto('webhookDeliveries')
    .values({
      messageId: id,
      subjectId,
      type: envelope.kind,
      endpoint: origin + pathname,
      attempt: attempts,
      at: clock(),
      ...outcome,
    })
    .execute();
}

export function listWebhookDeliveries(db: Database, page: PageRequest): Promise<Page<WebhookDelivery>> {
  const rows = db.selectFrom('webhookDeliveries').selectAll();
  return readPage(rows, page, ({ seq: _seq, ...delivery }) => delivery);
}
