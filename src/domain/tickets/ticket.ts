import type { Updateable } from 'kysely';
import type { Change } from '../change.js';
import { after } from '../clock.js';
import type { Database, Schema, Ticket, Wait } from '../db/schema.js';
import { totalMinor } from '../money.js';
import { notFound } from '../refusal.js';
import { openWait } from '../waits/waits.js';

export type ApproverRole = 'manager' | 'finance' | 'admin';

export const REJECTED = 'ticket.rejected';

export function approvalBy(role: ApproverRole): string {
  return `ticket.approved.${role}`;
}

/** The roles that must all approve, in the ticket's present round. */
export function approverRoles({
  status,
  approvalsNeeded,
}: Pick<Ticket, 'status' | 'approvalsNeeded'>): ApproverRole[] {
  if (status === 'ESCALATED') return ['admin'];
  return approvalsNeeded > 1 ? ['manager', 'finance'] : ['manager'];
}

export function approvalWaitId(ticketId: string, step: 'approval' | 'escalation'): string {
  return `${ticketId}:${step}`;
}

/** Opened in the transaction that creates or escalates the ticket, so it can be decided from that moment. */
export function openApprovalWait(
  change: Change,
  ticket: Pick<Ticket, 'id' | 'status' | 'approvalsNeeded'>,
): Promise<Wait> {
  const step = ticket.status === 'ESCALATED' ? 'escalation' : 'approval';
  return openWait(change, {
    id: approvalWaitId(ticket.id, step),
    workflow: 'ticketApproval',
    key: ticket.id,
    step,
    events: approverRoles(ticket).map(approvalBy),
    needs: 'all',
    endsOn: REJECTED,
    deadline: after(change.now, change.settings.approvalWaitMs),
  });
}

export function isOpen({ status }: Pick<Ticket, 'status'>): boolean {
  return status === 'AWAITING_APPROVAL' || status === 'ESCALATED';
}

export async function lockTicket({ tx }: Change, id: string): Promise<Ticket> {
  const ticket = await tx
    .selectFrom('tickets')
    .selectAll()
    .where('id', '=', id)
    .forNoKeyUpdate()
    .executeTakeFirst();
  if (!ticket) throw notFound('ticket');
  return ticket;
}

export function updateTicket(
  { tx }: Change,
  id: string,
  fields: Updateable<Schema['tickets']>,
): Promise<Ticket> {
  return tx.updateTable('tickets').set(fields).where('id', '=', id).returningAll().executeTakeFirstOrThrow();
}

/** What a reservation's tickets in these states ask for, or were granted. */
export async function refundsAskedMinor(
  db: Database,
  reservationId: string,
  statuses: Ticket['status'][],
): Promise<number> {
  const tickets = await db
    .selectFrom('tickets')
    .select((eb) => eb.fn.coalesce('grantedMinor', 'refundMinor').as('amountMinor'))
    .where('reservationId', '=', reservationId)
    .where('status', 'in', statuses)
    .execute();
  return totalMinor(tickets);
}
