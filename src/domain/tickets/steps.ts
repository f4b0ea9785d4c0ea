import { raiseAttention } from '../attention/items.js';
import type { Change } from '../change.js';
import type { Ticket } from '../db/schema.js';
import { askApprover, tellCustomer } from '../messages/ticket-messages.js';
import { refundableMinor } from '../payments/balance.js';
import { recount } from '../payments/ledger.js';
import { returnSurplus } from '../refunds/orders.js';
import { lockReservation } from '../reservations/reservation.js';
import { answersTo, getWait, handleOf, type WaitHandle } from '../waits/waits.js';
import { classify } from './classify.js';
import { timeOut } from './outcome.js';
import { approvalBy, approverRoles, isOpen, lockTicket, updateTicket } from './ticket.js';

export type Verdict = 'approved' | 'rejected' | 'expired';

export async function classifyTicket(change: Change, id: string): Promise<void> {
  const ticket = await lockTicket(change, id);
  if (ticket.category) return;
  const classification = classify(ticket);
  await updateTicket(change, id, classification);
  change.note(id, 'ticket.classified', { ...classification, approvalsNeeded: ticket.approvalsNeeded });
}

/** Asks those who can decide the ticket in its present round, and returns that round's wait. */
export async function notifyApprovers(change: Change, id: string): Promise<WaitHandle> {
  const ticket = await lockTicket(change, id);
  if (isOpen(ticket) && !ticket.notifiedAt) {
    await updateTicket(change, id, { notifiedAt: change.now });
    if ((await ask(change, ticket, 'approval_requested')) === 0) {
      const summary = `No key with an email can decide this ticket (${approverRoles(ticket).join(' and ')}), so nobody was told.`;
      await raiseAttention(change, { kind: 'no_approver', reference: id, ticketId: id, summary });
    }
  }
  return handleOf(await getWait(change.tx, ticket.waitId));
}

export async function remindApprovers(change: Change, id: string, waitId: string): Promise<void> {
  const ticket = await lockTicket(change, id);
  if (isOpen(ticket) && ticket.waitId === waitId) await ask(change, ticket, 'approval_reminder');
}

/** Mails each role that has not approved yet. Returns how many people that is. */
async function ask(
  change: Change,
  ticket: Ticket,
  kind: 'approval_requested' | 'approval_reminder',
): Promise<number | undefined> {
  const wait = await getWait(change.tx, ticket.waitId);
  if (change.now >= wait.deadline) return undefined;
  const answers = await answersTo(change.tx, wait.id);
  const roles = approverRoles(ticket).filter(
    (role) => !answers.some(({ name }) => name === approvalBy(role)),
  );
  const approvers = await change.tx
    .selectFrom('apiKeys')
    .select('email')
    .distinct()
    .where('role', 'in', roles)
    .where('revokedAt', 'is', null)
    .where('email', 'is not', null)
    .where('id', '<>', ticket.callerId)
    .$narrowType<{ email: string }>()
    .execute();
  for (const { email } of approvers) askApprover(change, ticket, wait, email, kind);
  return approvers.length;
}

/** Applies the ticket's policy to a wait that timed out, unless a late decision has already done so. */
export async function applyTimeoutPolicy(
  change: Change,
  id: string,
  waitId: string,
): Promise<Verdict | 'escalated'> {
  let ticket = await lockTicket(change, id);
  if (isOpen(ticket) && ticket.waitId === waitId) ticket = await timeOut(change, ticket);
  if (ticket.waitId !== waitId) return 'escalated';
  return ticket.status === 'APPROVED' ? 'approved' : ticket.status === 'REJECTED' ? 'rejected' : 'expired';
}

/** Lowers the reservation's cost by what can still be refunded, and orders that refund. */
export async function grantRefund(change: Change, id: string): Promise<void> {
  const ticket = await lockTicket(change, id);
  if (ticket.status !== 'APPROVED') throw new Error(`Ticket ${id} is not approved`);
  if (ticket.grantedMinor !== null || !ticket.reservationId || ticket.refundMinor === 0) return;

  const reservation = await lockReservation(change, ticket.reservationId);
  const grantedMinor = Math.min(ticket.refundMinor, reservation.costMinor, refundableMinor(reservation));
  const shortfall = reservation.disputedMinor > 0 ? 'disputed' : 'nothing_left';
  const shortfallReason = grantedMinor < ticket.refundMinor ? shortfall : null;
  await returnSurplus(change, await recount(change, reservation.id, grantedMinor), `ticket:${id}`);
  await updateTicket(change, id, { grantedMinor, shortfallReason });
  change.note(id, 'ticket.refund_granted', { grantedMinor, currency: ticket.currency, shortfallReason });
}

export async function confirmToCustomer(change: Change, id: string): Promise<void> {
  const ticket = await lockTicket(change, id);
  if (isOpen(ticket)) throw new Error(`Ticket ${id} is not decided`);
  if (ticket.finishedAt) return;
  await updateTicket(change, id, { finishedAt: change.now });
  tellCustomer(change, ticket);
  change.note(id, 'ticket.finished');
}
