import { z } from 'zod';
import type { Change } from '../change.js';
import type { AttentionItem, Database } from '../db/schema.js';
import { paragraphs, word } from '../input/fields.js';
import { hurryChannel, resendParked } from '../messages/resend.js';
import { findLiveAttempt } from '../payments/attempts.js';
import { dueMinor } from '../payments/balance.js';
import { recount } from '../payments/ledger.js';
import { requestPaymentLink } from '../payments/links.js';
import { recordRepaid, retryThroughGateway, useNewKey } from '../refunds/interventions.js';
import { invalidField, notFound, Refusal } from '../refusal.js';
import { complete } from '../reservations/confirm.js';
import { lockReservation } from '../reservations/reservation.js';
import type { Run } from '../runs.js';
import { presentAttention, resolveAttention, type AttentionView } from './items.js';
import { ACTIONS_BY_KIND, ATTENTION_ACTIONS, type AttentionAction } from './kinds.js';

export const ActionRequest = z.object({
  action: word(ATTENTION_ACTIONS),
  reason: paragraphs(1000).nullish().meta({ description: 'Required for "settle".' }),
});
export type ActionRequest = z.infer<typeof ActionRequest>;

/** Carries out a person's action on an item. Each is safe to press twice, or at the wrong moment. */
export async function actOnAttention(
  change: Change,
  id: string,
  { action, reason }: ActionRequest,
): Promise<AttentionView> {
  const item = await lockItem(change, id);
  const allowed: readonly AttentionAction[] = ACTIONS_BY_KIND[item.kind];
  if (item.resolvedAt) {
    throw new Refusal('action_not_available', `This item was already resolved by ${item.resolvedBy}.`);
  }
  if (!allowed.includes(action)) {
    throw new Refusal('action_not_available', `This item's actions are: ${allowed.join(', ')}.`);
  }
  if (action === 'settle' && !reason) throw invalidField('reason', 'is required to settle an item by hand');

  const subjectId = item.ticketId ?? item.reservationId;
  if (subjectId)
    change.note(subjectId, 'attention.action', { kind: item.kind, action, reason: reason || undefined });
  if (action === 'settle' || action === 'resend' || item.kind === 'refund_failed') {
    await resolveAttention(change, [id], change.actor, reason || action);
  }
  await { recheck, retry, resend, settle }[action](change, item);
  return presentAttention(await getItem(change.tx, id));
}

async function recheck(change: Change, { reservationId }: AttentionItem): Promise<void> {
  const attempt = reservationId ? await findLiveAttempt(change.tx, reservationId) : undefined;
  if (attempt) change.checkGateway(attempt, 'refunds');
}

async function retry(change: Change, item: AttentionItem): Promise<void> {
  const { kind, reference } = item;
  if (kind === 'amount_due') return requestPaymentLink(change, reference);
  if (kind === 'refund_failed') return retryThroughGateway(change, reference);
  if (kind === 'outbox_backlog') return hurryChannel(change, reference);
  if (kind === 'refund_unclear') await useNewKey(change, reference);
  // Starting a run that is alive does nothing, and a refund that the gateway has is never sent again.
  const [workflow, id = ''] = kind === 'overdue' ? reference.split(' ') : ['refund', reference];
  change.start({ workflow: workflow as Run['workflow'], id });
  await recheck(change, item);
}

function resend(change: Change, { reference }: AttentionItem): Promise<void> {
  return resendParked(change, reference);
}

async function settle(change: Change, { kind, reference }: AttentionItem): Promise<void> {
  if (kind === 'refund_failed' || kind === 'repay_by_hand') await recordRepaid(change, reference);
  if (kind === 'amount_due') await writeOff(change, reference);
}

async function writeOff(change: Change, reservationId: string): Promise<void> {
  const reservation = await lockReservation(change, reservationId);
  if (reservation.status !== 'PAY_AT_GATE') return;
  const amountMinor = dueMinor(reservation);
  change.note(reservationId, 'reservation.written_off', { amountMinor, currency: reservation.currency });
  await complete(change, await recount(change, reservationId, amountMinor));
}

/** The reservation first, as everywhere else. */
async function lockItem(change: Change, id: string): Promise<AttentionItem> {
  const { reservationId } = await getItem(change.tx, id);
  if (reservationId) await lockReservation(change, reservationId);
  return change.tx
    .selectFrom('attention')
    .selectAll()
    .where('id', '=', id)
    .forUpdate()
    .executeTakeFirstOrThrow();
}

function getItem(db: Database, id: string): Promise<AttentionItem> {
  return db
    .selectFrom('attention')
    .selectAll()
    .where('id', '=', id)
    .executeTakeFirstOrThrow(() => notFound('attention item'));
}
