import type { VNode } from 'preact';
import { may } from '../../domain/access/roles.js';
import { SECOND_MS } from '../../domain/clock.js';
import { parseInput } from '../../domain/input/fields.js';
import { viewReservation } from '../../domain/reservations/view.js';
import { decideTicket, DecisionRequest } from '../../domain/tickets/decide.js';
import { isOpen } from '../../domain/tickets/ticket.js';
import { viewTicket, type TicketView } from '../../domain/tickets/view.js';
import { readTimeline } from '../../domain/timeline.js';
import type { StaffPage, StaffVisit } from '../http/staff.js';
import { money, words } from '../ui/format.js';
import { Form, TextArea } from '../ui/forms.js';
import { ConsoleLayout } from '../ui/layouts.js';
import { Ago, Card, Countdown, Facts, Live, Notice } from '../ui/parts.js';
import { MoneyFacts, ReservationLink, Status, StayFacts } from '../ui/reservations.js';
import { RunLink, Steps } from './steps.js';
import { Timeline } from './timeline.js';

export const ticketPage: StaffPage = {
  path: '/console/tickets/:id',
  permission: 'listTickets',
  view: showTicket,
  actions: {
    decide: {
      permission: 'decideTicket',
      async run({ store, staff, id, body: { decision, comment } }) {
        await decideTicket(store, staff, id, parseInput(DecisionRequest, { decision, comment }));
        return `/console/tickets/${id}?done=decided`;
      },
    },
  },
};

const DONE = {
  decided: 'Your decision is recorded.',
  opened: 'The ticket is open. Its approvers get a mail.',
};

const SHORTFALLS = {
  disputed:
    'The driver has disputed the payment with their bank. Disputed money is not refunded, even on approval.',
  nothing_left: 'Less was refunded than was asked, because no more of the payment was left.',
};

async function showTicket({ store, staff, id }: StaffVisit): Promise<VNode> {
  const ticket = await viewTicket(store.db, id);
  const [reservation, timeline] = await Promise.all([
    ticket.reservationId ? viewReservation(store.db, ticket.reservationId) : undefined,
    readTimeline(store.db, id),
  ]);
  const everyMs = { RUNNING: 2 * SECOND_MS, SUSPENDED: 10 * SECOND_MS }[ticket.execution.status as string];
  const lead = (
    <>
      Opened by {ticket.openedBy}, <Ago at={ticket.createdAt} />
    </>
  );
  return (
    <ConsoleLayout title={ticket.subject} lead={lead} done={DONE}>
      <div class="columns level">
        <Live id="request" everyMs={everyMs}>
          <Request ticket={ticket} />
        </Live>
        {reservation && (
          <Live id="reservation" everyMs={everyMs}>
            <Card title="Reservation" aside={<ReservationLink reservation={reservation} />}>
              <StayFacts reservation={reservation} />
              <hr />
              <MoneyFacts reservation={reservation} />
            </Card>
          </Live>
        )}
      </div>
      {isOpen(ticket) && may(staff.role, 'decideTicket') && (
        <Form intent="decide" class="card stack">
          <h2>Your decision</h2>
          <TextArea name="comment" label="Comment" optional maxLength={2000} />
          <div class="actions">
            <button class="primary" name="decision" value="approved">
              Approve
            </button>
            <button class="danger" name="decision" value="rejected">
              Reject
            </button>
          </div>
        </Form>
      )}
      <Live id="progress" everyMs={everyMs}>
        <Card title="Workflow" aside={<RunLink run={{ workflow: 'ticketApproval', id }} />}>
          <Steps execution={ticket.execution} />
        </Card>
        <Timeline entries={timeline} timeZone={reservation?.timeZone ?? 'UTC'} />
      </Live>
    </ConsoleLayout>
  );
}

function Request({ ticket }: { ticket: TicketView }): VNode {
  const { description, refundMinor, grantedMinor, currency, customer, decision, shortfallReason } = ticket;
  const [wait] = ticket.execution.waitingFor;
  return (
    <Card title="Request" aside={<Status of={ticket} />}>
      {currency && refundMinor > 0 && <p class="price">{money(refundMinor, currency)}</p>}
      {description && <p class="quote">{description}</p>}
      {shortfallReason && <Notice tone="warn">{SHORTFALLS[shortfallReason]}</Notice>}
      <Facts
        of={{
          'Time left': wait && <Countdown until={wait.deadline} />,
          'Waiting for': wait?.events
            .map((event) => words(event.replace('ticket.approved.', '')))
            .join(' and '),
          Decision: decision && `${words(decision)} by ${ticket.approver}`,
          Granted: currency && grantedMinor !== undefined && money(grantedMinor, currency),
          Category: ticket.category && `${words(ticket.category)}, ${ticket.priority} priority`,
          Phone: customer.phone,
          Email: customer.email,
        }}
      />
    </Card>
  );
}
