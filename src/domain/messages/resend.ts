import type { Change } from '../change.js';
import { derivedId } from '../ids.js';
import { Refusal } from '../refusal.js';
import { isMessage, type Channel } from './envelope.js';

/** Queues a parked message again under a new id, since providers and our adapters ignore one that they have seen. */
export async function resendParked(change: Change, id: string): Promise<void> {
  const { subjectId, seq, recipient, envelope } = await change.tx
    .selectFrom('outbox')
    .select(['subjectId', 'seq', 'recipient', 'envelope'])
    .where('id', '=', id)
    .executeTakeFirstOrThrow();
  if (!isMessage(envelope) || recipient === null) {
    throw new Refusal('action_not_available', 'This message has been erased. Settle the item instead.');
  }
  const newer = await change.tx
    .selectFrom('outbox')
    .select('id')
    .where('subjectId', '=', subjectId)
    .where('recipient', '=', recipient)
    .where('seq', '>', seq)
    .where('status', 'in', ['PENDING', 'SENT'])
    .executeTakeFirst();
  // Webhooks carry their own timestamps; a person would take a late confirmation for the latest word.
  if (newer && envelope.channel !== 'webhook') {
    throw new Refusal(
      'action_not_available',
      'A newer message has overtaken this one. Settle the item instead.',
    );
  }
  change.send(derivedId('resend', id), subjectId, envelope);
}

/** Ends the backoff of a channel's failed entries. Claiming clears the error, so none of these is being sent now. */
export async function hurryChannel({ tx, now }: Change, channel: string): Promise<void> {
  await tx
    .updateTable('outbox')
    .set({ availableAt: now })
    .where('status', '=', 'PENDING')
    .where('channel', '=', channel as Channel)
    .where('lastError', 'is not', null)
    .execute();
}
