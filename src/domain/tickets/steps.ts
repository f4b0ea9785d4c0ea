import { clearAttention, isRaised, raiseAttention } from '../attention/items.js';
import type { Change } from '../change.js';
import type { Ticket } from '../db/schema.js';
import { askApprover, tellCustomer } from '../messages/ticket-messages.js';
import { findLiveAttempt } from '../payments/attempts.js';
import { dueMinor } from '../payments/balance.js';
import { recount } from '../payments/ledger.js';
import { returnSurplus } from '../refunds/orders.js';
import { isUndecided, lockReservation } from '../reservations/reservation.js';
import { getWait, handleOf, type WaitHandle } from '../waits/waits.js';
import { approversToAsk } from './approvers.js';
import { classify } from './classify.js';
import { timeOut } from './outcome.js';
import { raiseShortfall } from './shortfall.js';
import { isOpen, lockTicket, updateTicket } from './ticket.js';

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
    await ask(change, ticket, 'approval_requested');
  }
  return handleOf(await getWait(change.tx, ticket.waitId));
}

export async function remindApprovers(change: Change, id: string, waitId: string): Promise<void> {
  const ticket = await lockTicket(change, id);
  if (isOpen(ticket) && ticket.waitId === waitId) await ask(change, ticket, 'approval_reminder');
}

/** Mails each role that has not approved yet. A role with nobody to mail needs a person's attention. */
async function ask(
  change: Change,
  ticket: Ticket,
  kind: 'approval_requested' | 'approval_reminder',
): Promise<void> {
  const wait = await getWait(change.tx, ticket.waitId);
  if (change.now >= wait.deadline) return;
  const { emails, rolesWithNobody } = await approversToAsk(change.tx, ticket);
  for (const email of emails) askApprover(change, ticket, wait, email, kind);
  if (rolesWithNobody.length === 0) return clearAttention(change, ['no_approver'], wait.id);
  await raiseAttention(change, {
    kind: 'no_approver',
    reference: wait.id,
    ticketId: ticket.id,
    summary: `No ${rolesWithNobody.join(' or ')} key with an email can decide this ticket, so none was told.`,
  });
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

/**
 * Lowers the reservation's cost by what can still be refunded, and orders that refund.
 * Returns false, having changed nothing, while that depends on a payment that has not ended.
 */
export async function grantRefund(change: Change, id: string): Promise<boolean> {
  const ticket = await lockTicket(change, id);
  if (ticket.status !== 'APPROVED') throw new Error(`Ticket ${id} is not approved`);
  if (ticket.grantedMinor !== null || !ticket.reservationId || ticket.refundMinor === 0) return true;

  const reservation = await lockReservation(change, ticket.reservationId);
  const isDisputed = reservation.disputedMinor > 0;
  // Lowering the cost of a disputed or part-paid booking would send nothing back, whatever we had promised.
  const canPayOut = !isDisputed && dueMinor(reservation) === 0;
  const grantedMinor = canPayOut ? Math.min(ticket.refundMinor, reservation.costMinor) : 0;
  const shortfall = isDisputed ? 'disputed' : 'nothing_left';
  const shortfallReason = grantedMinor < ticket.refundMinor ? shortfall : null;
  const isPaymentOpen = (await findLiveAttempt(change.tx, reservation.id))?.status === 'OPEN';
  if (isUndecided(reservation) || (shortfallReason && isPaymentOpen)) return false;

  const { balanced } = await returnSurplus(
    change,
    await recount(change, reservation.id, grantedMinor),
    `ticket:${id}`,
  );
  await updateTicket(change, id, { grantedMinor, shortfallReason });
  change.note(id, 'ticket.refund_granted', { grantedMinor, currency: ticket.currency, shortfallReason });
  if (shortfallReason) {
    const why = isDisputed ? 'part of the payment is disputed' : 'the booking is only part paid';
    const amountMinor = ticket.refundMinor - grantedMinor;
    await raiseShortfall(change, balanced, { ticketId: id, reference: id, amountMinor, why });
  }
  return true;
}

export async function confirmToCustomer(change: Change, id: string): Promise<void> {
  const ticket = await lockTicket(change, id);
  if (isOpen(ticket)) throw new Error(`Ticket ${id} is not decided`);
  if (ticket.finishedAt) return;
  await updateTicket(change, id, { finishedAt: change.now });
  tellCustomer(change, ticket, { isWithStaff: await isRaised(change.tx, 'refund_shortfall', id) });
  change.note(id, 'ticket.finished');
}
