import type { Change } from '../change.js';
import type { Ticket, Wait } from '../db/schema.js';
import { derivedId } from '../ids.js';
import { formatInstant } from '../input/times.js';
import { formatMoney } from '../money.js';
import { notify } from './notify.js';

/** These are stale once the round that they ask about is over. */
export const APPROVER_NOTICES = ['approval_requested', 'approval_reminder'];

/** The link only opens the console: mail scanners follow links, so none may decide anything. */
export function askApprover(
  change: Change,
  ticket: Ticket,
  wait: Wait,
  email: string,
  kind: 'approval_requested' | 'approval_reminder',
): void {
  const { id, subject, refundMinor, currency } = ticket;
  const request = ticket.status === 'ESCALATED' ? 'Escalated for approval' : 'Approval needed';
  const heading = kind === 'approval_reminder' ? 'Reminder: a ticket awaits your decision' : request;
  const lines = [
    `${heading}: ${subject}`,
    `Priority: ${ticket.priority ?? 'normal'}`,
    currency && refundMinor > 0 && `Refund asked: ${formatMoney(refundMinor, currency)}`,
    `Decide by ${formatInstant(wait.deadline, 'UTC')}: ${change.settings.publicUrl}/console/tickets/${id}`,
  ];
  notify(
    change,
    { id, phone: null, email },
    {
      kind,
      about: derivedId(wait.step, email),
      subject: `${heading}: ${subject}`,
      body: lines.filter(Boolean).join('\n'),
    },
  );
}

/** Leaves out the customer's own words, so that a ticket cannot be used to text anything to anyone. */
export function tellCustomer(
  change: Change,
  ticket: Ticket,
  { isWithStaff }: { isWithStaff: boolean },
): void {
  const request = `Your request ${ticket.id.slice(0, 8)}`;
  const [outcome, detail] =
    ticket.status === 'APPROVED'
      ? ['was approved', refundSentence(ticket, isWithStaff)]
      : ticket.status === 'REJECTED'
        ? ['was rejected', '']
        : ['expired before it could be decided', ' We are sorry; our staff will follow it up.'];
  notify(change, ticket, {
    kind: 'ticket_outcome',
    subject: `${request} ${outcome}`,
    body: `${request} ${outcome}.${detail}`,
  });
}

function refundSentence({ grantedMinor, currency, shortfallReason }: Ticket, isWithStaff: boolean): string {
  if (grantedMinor && currency) return ` We are refunding ${formatMoney(grantedMinor, currency)}.`;
  if (shortfallReason === 'disputed') return ' We cannot refund a payment that is disputed with your bank.';
  if (isWithStaff) return ' Our staff will follow up the refund.';
  return shortfallReason ? ' Nothing is left to refund on this booking.' : '';
}
