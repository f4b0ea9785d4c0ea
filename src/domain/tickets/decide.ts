import { z } from 'zod';
import type { Caller } from '../access/keys.js';
import type { Change } from '../change.js';
import type { Ticket } from '../db/schema.js';
import { paragraphs, word } from '../input/fields.js';
import { Refusal } from '../refusal.js';
import { SYSTEM, transact, type Store } from '../store.js';
import { matchEvent, storeEvent, type IncomingEvent } from '../waits/events.js';
import { closeAndSignal, getWait } from '../waits/waits.js';
import { decisionsOn, isSamePerson, openerOf, rolesYetToApprove } from './approvers.js';
import { closeTicket, timeOut } from './outcome.js';
import { approvalBy, approverRoles, isOpen, lockTicket, REJECTED, type ApproverRole } from './ticket.js';

export const DecisionRequest = z.object({
  decision: word(['approved', 'rejected']),
  comment: paragraphs(2000).nullish(),
});
export type DecisionRequest = z.infer<typeof DecisionRequest>;

/** Gives the caller's answer to a ticket's wait. The same answer again changes nothing. */
export async function decideTicket(
  store: Store,
  caller: Caller,
  id: string,
  request: DecisionRequest,
): Promise<void> {
  // A refusal is returned, not thrown, so that a timeout noticed on the way still commits.
  const refusal = await transact(store, caller.name, (change) => decide(change, caller, id, request));
  if (refusal) throw refusal;
}

async function decide(
  change: Change,
  caller: Caller,
  id: string,
  { decision, comment }: DecisionRequest,
): Promise<Refusal | undefined> {
  let ticket = await lockTicket(change, id);
  if (isSamePerson(caller, await openerOf(change.tx, ticket))) {
    return new Refusal('own_ticket', 'You opened this ticket, so someone else must decide it.');
  }
  ticket = await enforceDeadline(change, ticket);

  const earlier = (await decisionsOn(change.tx, ticket)).find((given) => isSamePerson(given, caller));
  if (earlier) {
    const isRepeat = earlier.id === caller.id && earlier.decision === decision;
    const stands = earlier.waitId === ticket.waitId && (isOpen(ticket) || ticket.decision === decision);
    return isRepeat && stands ? undefined : alreadyDecided(ticket, caller);
  }
  if (!isOpen(ticket)) return alreadyDecided(ticket, caller);

  const role = await roleFilledBy(change, caller, ticket);
  if (!role && ticket.status === 'ESCALATED') return alreadyDecided(ticket, caller);
  if (!role) return new Refusal('forbidden', 'This ticket is for a manager to decide.');
  const name = decision === 'approved' ? approvalBy(role) : REJECTED;
  const event: IncomingEvent = {
    source: 'decision',
    messageId: `${id}:${caller.id}`,
    name,
    key: id,
    data: { decision, approverId: caller.id },
  };
  await storeEvent(change, event);
  change.note(id, 'ticket.answered', { decision, role, comment: comment || undefined });
  if ((await matchEvent(change, event))?.status === 'ANSWERED')
    await closeTicket(change, ticket, decision, caller.name);
  return undefined;
}

/** The stored deadline counts, even if the workflow's timer is late. */
async function enforceDeadline(change: Change, ticket: Ticket): Promise<Ticket> {
  if (!isOpen(ticket)) return ticket;
  const wait = await getWait(change.tx, ticket.waitId, 'lock');
  if (wait.status === 'OPEN') {
    if (change.now <= wait.deadline) return ticket;
    await change.as(SYSTEM, () => closeAndSignal(change, wait, 'TIMED_OUT'));
  }
  return timeOut(change, ticket);
}

/** An admin stands in for whichever role has not approved yet, but for one only. */
async function roleFilledBy(
  change: Change,
  caller: Caller,
  ticket: Ticket,
): Promise<ApproverRole | undefined> {
  if (caller.role === 'admin') return (await rolesYetToApprove(change.tx, ticket))[0];
  return approverRoles(ticket).find((role) => role === caller.role);
}

function alreadyDecided({ status, decision, approver }: Ticket, caller: Caller): Refusal {
  const outcomes: Record<Ticket['status'], string> = {
    AWAITING_APPROVAL: 'You have already answered this ticket.',
    ESCALATED: `The deadline passed, and ${caller.role === 'admin' ? 'another' : 'an'} admin must now decide this ticket.`,
    APPROVED: `This ticket was ${decision} by ${approver}.`,
    REJECTED: `This ticket was ${decision} by ${approver}.`,
    EXPIRED: 'This ticket expired undecided.',
  };
  return new Refusal('already_decided', outcomes[status], { ticketStatus: status, decision, approver });
}
