import { sql } from 'kysely';
import { after, before, DAY_MS } from '../clock.js';
import { readOutboxLag } from '../messages/outbox.js';
import { formatMoney } from '../money.js';
import { dueMinor } from '../payments/balance.js';
import { SYSTEM, transact, type Store } from '../store.js';
import { attentionId, clearAttentionByIds, raiseAttention, type Concern } from './items.js';
import type { AttentionKind } from './kinds.js';
import type { OwedRun } from './owed-runs.js';

/** Banks often take days over a refund; only then is it worth a person's time. */
const PENDING_REFUND_PATIENCE_MS = 2 * DAY_MS;

/** The kinds that this pass both raises and clears. */
const WATCHED: AttentionKind[] = [
  'overdue',
  'payment_unknown',
  'refund_overdue',
  'amount_due',
  'outbox_backlog',
];

/** Makes the attention queue agree with what is overdue now, whether or not its run is alive. */
export async function reviewOverdue(store: Store, owed: OwedRun[], graceMs: number): Promise<void> {
  const now = store.clock();
  const concerns = [
    ...owed.flatMap((run) => concernAbout(run, now, graceMs) ?? []),
    ...(await amountsDue(store, now)),
    ...(await backlogs(store, before(now, graceMs))),
  ];
  const open = await store.db
    .selectFrom('attention')
    .select(['id', 'summary'])
    .where('resolvedAt', 'is', null)
    .where('kind', 'in', WATCHED)
    .execute();

  const stale = new Map(open.map(({ id, summary }) => [id, summary]));
  for (const concern of concerns) {
    const { kind, reference, summary, amountMinor } = concern;
    const id = attentionId(kind, reference);
    if (!stale.has(id)) await transact(store, SYSTEM, (change) => raiseAttention(change, concern));
    // People act on the amount that an item shows.
    else if (stale.get(id) !== summary)
      await store.db.updateTable('attention').set({ summary, amountMinor }).where('id', '=', id).execute();
    stale.delete(id);
  }
  if (stale.size === 0) return;
  await transact(store, SYSTEM, (change) => clearAttentionByIds(change, [...stale.keys()]));
}

function concernAbout(run: OwedRun, now: Date, graceMs: number): Concern | undefined {
  const { workflow, id, reservationId, awaits, amountMinor, currency } = run;
  if (now < after(run.dueAt, awaits === 'pending_refund' ? PENDING_REFUND_PATIENCE_MS : graceMs))
    return undefined;
  if (awaits === null || amountMinor === null || currency === null) {
    const ticketId = workflow === 'ticketApproval' ? id : null;
    const summary = `The ${workflow} workflow is behind. Check the workers, Temporal and the gateway.`;
    return { kind: 'overdue', reference: `${workflow} ${id}`, reservationId, ticketId, summary };
  }
  const money = formatMoney(amountMinor, currency);
  const about = { reference: id, reservationId, amountMinor, currency };
  if (awaits === 'payment') {
    return {
      ...about,
      kind: 'payment_unknown',
      summary: `The gateway has not said whether ${money} was charged.`,
    };
  }
  const state = awaits === 'refund' ? 'has not reached the gateway' : 'is still pending at the gateway';
  return { ...about, kind: 'refund_overdue', summary: `A refund of ${money} ${state}.` };
}

async function amountsDue({ db }: Store, now: Date): Promise<Concern[]> {
  const unpaid = await db
    .selectFrom('reservations')
    .select(['id', 'currency', 'costMinor', 'paidMinor', 'refundedMinor', 'refundingMinor', 'disputedMinor'])
    .where('status', '=', sql.lit('PAY_AT_GATE'))
    .where('endsAt', '<=', now)
    .execute();
  return unpaid.map(({ id, currency, ...balance }) => ({
    kind: 'amount_due',
    reference: id,
    reservationId: id,
    summary: `The stay is over and ${formatMoney(dueMinor(balance), currency)} was never paid.`,
    amountMinor: dueMinor(balance),
    currency,
  }));
}

async function backlogs({ db }: Store, olderThan: Date): Promise<Concern[]> {
  return (await readOutboxLag(db))
    .filter(({ oldestAt }) => oldestAt < olderThan)
    .map(({ channel, oldestAt }) => ({
      kind: 'outbox_backlog',
      reference: channel,
      summary: `The outbox's ${channel} channel has been stuck since ${oldestAt.toISOString()}.`,
    }));
}
