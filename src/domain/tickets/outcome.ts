import { clearAttention, raiseAttention } from '../attention/items.js';
import type { Change } from '../change.js';
import type { Ticket } from '../db/schema.js';
import { dropUnsent } from '../messages/outbox.js';
import { APPROVER_NOTICES } from '../messages/ticket-messages.js';
import { lockReservation } from '../reservations/reservation.js';
import { SYSTEM } from '../store.js';
import { expireWait } from '../waits/waits.js';
import { isWithinCap } from './policy.js';
import { openApprovalWait, refundsAskedMinor, updateTicket } from './ticket.js';

/** Ends a locked, open ticket whose wait nobody answered, as its frozen policy says. */
export function timeOut(change: Change, ticket: Ticket): Promise<Ticket> {
  return change.as(SYSTEM, async () => {
    await expireWait(change, ticket.waitId);
    if (ticket.status === 'ESCALATED') return expire(change, ticket);
    if (ticket.policy.onTimeout === 'reject') return closeTicket(change, ticket, 'auto-rejected', SYSTEM);
    if (await mayAutoApprove(change, ticket)) return closeTicket(change, ticket, 'auto-approved', SYSTEM);
    return escalate(change, ticket);
  });
}

export async function closeTicket(
  change: Change,
  ticket: Ticket,
  decision: Ticket['decision'],
  approver: string | null,
): Promise<Ticket> {
  const status = decision === null ? 'EXPIRED' : decision.endsWith('approved') ? 'APPROVED' : 'REJECTED';
  const { id, policy } = ticket;
  await endRound(change, ticket);
  const owner = decision === 'auto-approved' ? policy.owner : undefined;
  change.note(id, 'ticket.decided', { status, decision, owner });
  return updateTicket(change, id, { status, decision, approver, decidedAt: change.now });
}

/** What asks for a decision in this round is stale from here on. */
async function endRound(change: Change, { id, waitId }: Ticket): Promise<void> {
  await dropUnsent(change, id, APPROVER_NOTICES);
  await clearAttention(change, ['no_approver'], waitId);
}

async function mayAutoApprove(
  change: Change,
  { policy, reservationId, refundMinor, currency }: Ticket,
): Promise<boolean> {
  if (policy.onTimeout !== 'approve') return false;
  if (!reservationId || refundMinor === 0) return true;
  // Two tickets that time out together must not each fit under the cap.
  await lockReservation(change, reservationId);
  const approvedMinor = await refundsAskedMinor(change.tx, reservationId, ['APPROVED']);
  return isWithinCap(policy, approvedMinor + refundMinor, currency);
}

async function escalate(change: Change, ticket: Ticket): Promise<Ticket> {
  await endRound(change, ticket);
  change.note(ticket.id, 'ticket.escalated');
  const wait = await openApprovalWait(change, { ...ticket, status: 'ESCALATED' });
  return updateTicket(change, ticket.id, { status: 'ESCALATED', waitId: wait.id, notifiedAt: null });
}

async function expire(change: Change, ticket: Ticket): Promise<Ticket> {
  const { id, reservationId, refundMinor, currency } = ticket;
  await raiseAttention(change, {
    kind: 'ticket_expired',
    reference: id,
    ticketId: id,
    reservationId,
    summary: 'Nobody decided this ticket, even after it was escalated.',
    amountMinor: refundMinor || null,
    currency,
  });
  return closeTicket(change, ticket, null, null);
}
