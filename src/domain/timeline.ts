import type { Database } from './db/schema.js';

/** These also go to the operator's webhook endpoints, so their data holds nothing personal. */
const PUBLISHED_TYPES = [
  'reservation.completed',
  'reservation.pay_at_gate',
  'reservation.cancelled',
  'reservation.checked_in',
  'reservation.moved',
  'payment.received',
  'refund.succeeded',
  'refund.failed',
  'refund.repaid',
  'dispute.opened',
  'dispute.closed',
  'ticket.opened',
  'ticket.escalated',
  'ticket.decided',
] as const;

export type TimelineType =
  | (typeof PUBLISHED_TYPES)[number]
  | 'reservation.held'
  | 'reservation.charge_undone'
  | 'reservation.spot_released'
  | 'reservation.written_off'
  | 'reservation.ticket_opened'
  | 'payment.started'
  | 'payment.try_failed'
  | 'payment.void_ordered'
  | 'payment.voided'
  | 'payment.link_requested'
  | 'refund.ordered'
  | 'refund.pending'
  | 'refund.reduced'
  | 'wait.opened'
  | 'wait.answered'
  | 'wait.timed_out'
  | 'wait.withdrawn'
  | 'ticket.classified'
  | 'ticket.answered'
  | 'ticket.refund_granted'
  | 'ticket.finished'
  | 'attention.raised'
  | 'attention.action'
  | 'personal_data.erased';

export function isPublished(type: TimelineType): boolean {
  return (PUBLISHED_TYPES as readonly string[]).includes(type);
}

export interface TimelineEntry {
  at: Date;
  type: TimelineType | 'message';
  actor: string;
  data: Record<string, unknown>;
}

/** Everything that happened to a reservation or ticket, oldest first, with its messages as they now stand. */
export async function readTimeline(db: Database, subjectId: string): Promise<TimelineEntry[]> {
  const [entries, messages] = await Promise.all([
    db
      .selectFrom('timeline')
      .select(['at', 'type', 'actor', 'data'])
      .where('subjectId', '=', subjectId)
      .orderBy('seq')
      .execute(),
    db
      .selectFrom('outbox')
      .select(['createdAt', 'channel', 'envelope', 'status', 'attempts', 'sentAt', 'deliveryStatus'])
      .where('subjectId', '=', subjectId)
      .where('channel', 'in', ['sms', 'email'])
      .orderBy('seq')
      .execute(),
  ]);
  const timeline: TimelineEntry[] = entries;
  for (const { createdAt, envelope, ...state } of messages) {
    const data = { kind: 'kind' in envelope ? envelope.kind : undefined, ...state };
    const position = timeline.findLastIndex(({ at }) => at <= createdAt) + 1;
    timeline.splice(position, 0, { at: createdAt, type: 'message', actor: 'system', data });
  }
  return timeline;
}
