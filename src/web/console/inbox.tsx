import type { VNode } from 'preact';
import { may } from '../../domain/access/roles.js';
import { SECOND_MS } from '../../domain/clock.js';
import { parseInput } from '../../domain/input/fields.js';
import { viewReservationsOf } from '../../domain/reservations/by-ids.js';
import type { ReservationView } from '../../domain/reservations/view.js';
import { listTickets, TicketQuery, type TicketView } from '../../domain/tickets/view.js';
import type { StaffPage, StaffVisit } from '../http/staff.js';
import { money } from '../ui/format.js';
import { ConsoleLayout } from '../ui/layouts.js';
import { Ago, Badge, Countdown, Empty, Live, Pager, Plate, Tabs } from '../ui/parts.js';
import { Status } from '../ui/reservations.js';

export const homePage: StaffPage = {
  path: '/console',
  permission: null,
  view: ({ staff }) => (may(staff.role, 'listTickets') ? '/console/tickets' : '/console/gate'),
};

export const inboxPage: StaffPage = { path: '/console/tickets', permission: 'listTickets', view: showInbox };

const TABS = { open: 'Open', APPROVED: 'Approved', REJECTED: 'Rejected', EXPIRED: 'Expired' };

async function showInbox({ store, query }: StaffVisit): Promise<VNode> {
  const filter = parseInput(TicketQuery, { status: 'open', ...query });
  const { data: tickets, nextCursor } = await listTickets(store.db, filter);
  const reservations = await viewReservationsOf(store.db, tickets);
  return (
    <ConsoleLayout title="Inbox" lead="Refunds and other requests that need a decision.">
      <Tabs current={filter.status ?? 'open'} of={TABS} />
      <Live id="tickets" everyMs={10 * SECOND_MS}>
        {tickets.length === 0 ? (
          <Empty icon="inbox" title={filter.status === 'open' ? 'Nothing to decide' : 'No such tickets yet'}>
            New tickets appear here, and their approvers get a mail.
          </Empty>
        ) : (
          <ul class="rows">
            {tickets.map((ticket) => (
              <TicketRow ticket={ticket} reservation={reservations.get(ticket.reservationId)} />
            ))}
          </ul>
        )}
        <Pager nextCursor={nextCursor} />
      </Live>
    </ConsoleLayout>
  );
}

function TicketRow({
  ticket,
  reservation,
}: {
  ticket: TicketView;
  reservation: ReservationView | undefined;
}): VNode {
  const { id, subject, refundMinor, currency, priority, approvalsNeeded, execution } = ticket;
  const [wait] = execution.waitingFor;
  return (
    <li>
      <div>
        <p class="tags">
          <a class="row-link" href={`/console/tickets/${id}`}>
            {subject}
          </a>
          {ticket.status !== 'AWAITING_APPROVAL' && <Status of={ticket} />}
          {wait && priority === 'high' && <Badge tone="bad">High priority</Badge>}
          {wait && approvalsNeeded > 1 && <Badge tone="plain">Two approvers</Badge>}
        </p>
        <p class="tags muted small">
          {reservation && (
            <>
              <Plate plate={reservation.plate} />
              <span class="code">{reservation.code}</span>
              <span>{reservation.lotName}</span>
              <span>paid {money(reservation.paidMinor, reservation.currency)}</span>
              {reservation.refundedMinor > 0 && (
                <span>refunded {money(reservation.refundedMinor, reservation.currency)}</span>
              )}
            </>
          )}
          <span>from {ticket.openedBy}</span>
        </p>
      </div>
      <div class="row-end">
        <p class="strong">{currency && refundMinor > 0 ? money(refundMinor, currency) : 'No refund'}</p>
        <p class="muted small">
          {wait ? (
            <>
              <Countdown until={wait.deadline} /> left
            </>
          ) : (
            <Ago at={ticket.createdAt} />
          )}
        </p>
      </div>
    </li>
  );
}
