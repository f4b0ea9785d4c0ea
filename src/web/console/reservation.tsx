import type { VNode } from 'preact';
import { may } from '../../domain/access/roles.js';
import { listAttention } from '../../domain/attention/items.js';
import { SECOND_MS } from '../../domain/clock.js';
import type { Reservation } from '../../domain/db/schema.js';
import { refundableMinor } from '../../domain/payments/balance.js';
import { getReservation } from '../../domain/reservations/reservation.js';
import { viewReservation } from '../../domain/reservations/view.js';
import { sagaOf } from '../../domain/runs.js';
import { transact } from '../../domain/store.js';
import { openTicket } from '../../domain/tickets/open-ticket.js';
import { listTickets } from '../../domain/tickets/view.js';
import { readTimeline } from '../../domain/timeline.js';
import { canCancel, cancelAsPreviewed, CancellationPreview } from '../cancellation.js';
import { requesterOf, type StaffPage, type StaffVisit } from '../http/staff.js';
import { readRefundRequest, RefundFields } from '../refund-request.js';
import { plural, words } from '../ui/format.js';
import { Disclosure } from '../ui/forms.js';
import { ConsoleLayout } from '../ui/layouts.js';
import { Card, Facts, Live, Notice } from '../ui/parts.js';
import { MoneyFacts, Status, StayFacts } from '../ui/reservations.js';
import { RunLink, Steps } from './steps.js';
import { Timeline } from './timeline.js';

export const reservationPage: StaffPage = {
  path: '/console/reservations/:id',
  permission: 'searchReservations',
  view: showReservation,
  actions: {
    cancel: {
      permission: 'cancel',
      async run(visit) {
        await cancelAsPreviewed(visit, visit.staff.name, visit.id);
        return `/console/reservations/${visit.id}?done=cancelled`;
      },
    },
    openTicket: {
      permission: 'openTicket',
      async run(visit) {
        const { store, staff, id, body } = visit;
        const request = readRefundRequest(body, await getReservation(store.db, id));
        const ticket = await transact(store, staff.name, (change) =>
          openTicket(change, requesterOf(visit), request),
        );
        return `/console/tickets/${ticket.id}?done=opened`;
      },
    },
  },
};

async function showReservation({ store: { db }, staff, id, now }: StaffVisit): Promise<VNode> {
  const [row, reservation, timeline, tickets, attention] = await Promise.all([
    getReservation(db, id),
    viewReservation(db, id),
    readTimeline(db, id),
    listTickets(db, { reservationId: id, limit: 50 }),
    listAttention(db, { reservationId: id, status: 'open', limit: 50 }),
  ]);
  const { execution, driver, reason } = reservation;
  const everyMs = (execution.status === 'RUNNING' || row.refundingMinor > 0 ? 2 : 10) * SECOND_MS;
  const failures = timeline.filter(({ type }) => type === 'payment.try_failed').length;
  return (
    <ConsoleLayout
      title={`Reservation ${row.code}`}
      lead={<span class="code small">{id}</span>}
      done={{ cancelled: 'The reservation is cancelled.' }}
    >
      <Live id="saga" everyMs={everyMs}>
        {attention.data.map(({ summary }) => (
          <Notice tone="warn">
            {summary} <a href={`/console/attention?reservationId=${id}`}>See what can be done</a>
          </Notice>
        ))}
        <Card title="Saga" aside={<Runs reservation={row} />}>
          <Steps execution={execution} notes={{ charge: failures > 0 && plural(failures, 'failed call') }} />
        </Card>
      </Live>
      <div class="columns">
        <Live id="timeline" everyMs={everyMs}>
          <Timeline entries={timeline} timeZone={row.timeZone} />
        </Live>
        <div class="stack">
          <Live id="facts" everyMs={everyMs}>
            <Card title="Booking" aside={<Status of={row} />}>
              <StayFacts reservation={reservation} />
              <Facts
                of={{
                  Phone: driver.phone,
                  Email: driver.email,
                  Reason: reason && reason !== 'cancelled' && words(reason),
                }}
              />
              <hr />
              <MoneyFacts reservation={reservation} />
            </Card>
            {tickets.data.length > 0 && (
              <Card title="Tickets">
                {tickets.data.map((ticket) => (
                  <p class="spread">
                    <a href={`/console/tickets/${ticket.id}`}>{ticket.subject}</a> <Status of={ticket} />
                  </p>
                ))}
              </Card>
            )}
          </Live>
          <div class="actions">
            {may(staff.role, 'openTicket') && refundableMinor(row) > 0 && (
              <Disclosure label="Open a refund ticket" intent="openTicket">
                <RefundFields reservation={row} />
                <button class="primary">Open ticket</button>
              </Disclosure>
            )}
            {may(staff.role, 'cancel') && canCancel(row, now) && (
              <Disclosure label="Cancel reservation" intent="cancel">
                <CancellationPreview reservation={row} />
                <button class="danger">Yes, cancel it</button>
              </Disclosure>
            )}
          </div>
        </div>
      </div>
    </ConsoleLayout>
  );
}

function Runs({ reservation }: { reservation: Reservation }): VNode {
  const { id, createdAt, bookedAt, cancelledAt } = reservation;
  const endedInItsRequest = (bookedAt ?? cancelledAt)?.getTime() === createdAt.getTime();
  return (
    <p class="tags">
      {endedInItsRequest ? (
        <span class="muted small">No run: the breaker was open</span>
      ) : (
        <RunLink run={sagaOf(reservation)} />
      )}
      {bookedAt && cancelledAt && (
        <RunLink run={{ workflow: 'cancelReservation', id }} label="The cancellation’s run" />
      )}
    </p>
  );
}
