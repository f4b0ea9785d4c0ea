import type { VNode } from 'preact';
import { getByLink, ticketsOpenedByLink } from '../../domain/anonymous/private-link.js';
import { SECOND_MS } from '../../domain/clock.js';
import type { Reason } from '../../domain/db/schema.js';
import { refundableMinor } from '../../domain/payments/balance.js';
import { isBooked, isUndecided } from '../../domain/reservations/reservation.js';
import { presentReservation, type ReservationView } from '../../domain/reservations/view.js';
import { listTickets, type TicketView } from '../../domain/tickets/view.js';
import { canCancel } from '../cancellation.js';
import { withQuery, type Page, type Visit } from '../http/visit.js';
import { localInput, money } from '../ui/format.js';
import { Icon, type IconName } from '../ui/icons.js';
import { PublicLayout } from '../ui/layouts.js';
import { Card, Countdown, Live, type Tone } from '../ui/parts.js';
import { MoneyFacts, Status, StayFacts } from '../ui/reservations.js';

/** The driver's private page, and where the gateway sends them back to. */
export const passPage: Page = { path: '/r/:id', view: showPass };

async function showPass({ store, id: token, now, response }: Visit): Promise<VNode> {
  const row = await getByLink(store.db, token);
  const reservation = presentReservation(row);
  const tickets = await listTickets(store.db, { reservationId: row.id, limit: 50 });
  const { tone, icon, title, text } = headlineOf(reservation);
  const isMoving = isUndecided(row) || reservation.execution.status === 'RUNNING' || row.refundingMinor > 0;
  response.set('X-Robots-Tag', 'noindex');
  return (
    <PublicLayout title={title}>
      <Live id="pass" everyMs={(isMoving ? 2 : 20) * SECOND_MS}>
        <section class="card pass">
          <div class={`headline ${tone}`}>
            <span class="disc">
              <Icon name={icon} />
            </span>
            <h1 data-announce>{title}</h1>
            <p>{text}</p>
          </div>
          <div class="stack">
            <NextStep reservation={reservation} />
            {isBooked(row) && (
              <dl class="stub">
                <div>
                  <dt>Spot</dt>
                  <dd>{row.spot}</dd>
                </div>
                <div>
                  <dt>Booking code</dt>
                  <dd class="code">{row.code}</dd>
                </div>
              </dl>
            )}
            <StayFacts reservation={reservation} />
            <hr />
            <MoneyFacts reservation={reservation} />
          </div>
        </section>
        <Requests tickets={ticketsOpenedByLink(tickets.data)} />
        <div class="actions centred">
          {canCancel(row, now) && (
            <a class="button" href={`/r/${token}/cancel`}>
              Cancel booking
            </a>
          )}
          {refundableMinor(row) > 0 && (
            <a class="button" href={`/r/${token}/refund`}>
              Ask for a refund
            </a>
          )}
        </div>
      </Live>
      <p class="muted small centred">Keep this link to yourself: anyone who has it can cancel the booking.</p>
    </PublicLayout>
  );
}

const WHY_CANCELLED: Record<Reason, string> = {
  cancelled: 'The spot has been given up.',
  card_declined: 'The card was declined.',
  payment_expired: 'It was not paid in time.',
  gateway_unavailable: 'Online payment was down, so we could not take your payment.',
  not_paid: 'It was not paid.',
};

function headlineOf(reservation: ReservationView): {
  tone: Tone;
  icon: IconName;
  title: string;
  text: string;
} {
  const { status, reason, dueMinor, refundingMinor, currency, execution } = reservation;
  if (status === 'COMPLETED') {
    return {
      tone: 'good',
      icon: 'check',
      title: 'You’re booked',
      text: 'Give your plate or booking code at the gate.',
    };
  }
  if (status === 'PAY_AT_GATE') {
    const text = `We could not take payment online. Please pay ${money(dueMinor, currency)} when you arrive.`;
    return { tone: 'warn', icon: 'cash', title: 'Booked: pay at the gate', text };
  }
  if (status === 'CANCELLED') {
    const refund = refundingMinor > 0 ? ` We are refunding ${money(refundingMinor, currency)}.` : '';
    return {
      tone: 'plain',
      icon: 'cross',
      title: 'Booking cancelled',
      text: WHY_CANCELLED[reason ?? 'cancelled'] + refund,
    };
  }
  if (execution.status === 'SUSPENDED') {
    return {
      tone: 'info',
      icon: 'clock',
      title: 'Your spot is held',
      text: 'Pay before the time runs out to keep it.',
    };
  }
  const title = status === 'HELD' ? 'Setting up your payment' : 'Checking your payment';
  return {
    tone: 'info',
    icon: 'spinner',
    title,
    text: 'Your spot is held meanwhile. There is no need to book again.',
  };
}

function NextStep({ reservation }: { reservation: ReservationView }): VNode | null {
  const { status, reason, paymentUrl, dueMinor, currency, lotId, timeZone, execution } = reservation;
  if (status === 'CANCELLED') {
    const again = withQuery('/', {
      lotId,
      startsAt: localInput(reservation.startsAt, timeZone),
      endsAt: localInput(reservation.endsAt, timeZone),
      outage: reason === 'gateway_unavailable' ? 'yes' : undefined,
    });
    return (
      <a class="button large" href={again}>
        Book again
      </a>
    );
  }
  const [wait] = execution.waitingFor;
  if (!wait) return null;
  return (
    <>
      <p class="countdown" role="timer">
        <Countdown until={wait.deadline} /> <span class="muted">left to pay</span>
      </p>
      {paymentUrl && (
        <a class="button primary large" href={paymentUrl} rel="noreferrer">
          Pay {money(dueMinor, currency)}
        </a>
      )}
      <p class="muted small centred">Already paid? The confirmation appears here, and we text it to you.</p>
      <hr />
    </>
  );
}

function Requests({ tickets }: { tickets: TicketView[] }): VNode | null {
  if (tickets.length === 0) return null;
  return (
    <Card title="Your refund requests">
      {tickets.map((ticket) => (
        <div class="spread">
          <p>
            {ticket.subject}{' '}
            {ticket.currency && (
              <span class="muted">{money(ticket.grantedMinor ?? ticket.refundMinor, ticket.currency)}</span>
            )}
          </p>
          <Status of={ticket} />
        </div>
      ))}
    </Card>
  );
}
