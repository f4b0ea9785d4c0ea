import type { VNode } from 'preact';
import { formatInstant } from '../../domain/input/times.js';
import type { ReservationView } from '../../domain/reservations/view.js';
import type { TicketView } from '../../domain/tickets/view.js';
import { money } from './format.js';
import { Badge, Facts, Plate, type Tone } from './parts.js';

interface Props {
  reservation: ReservationView;
}

const STATUSES: Record<ReservationView['status'] | TicketView['status'], [Tone, string]> = {
  HELD: ['info', 'Held'],
  PAYMENT_PENDING: ['info', 'Payment pending'],
  PAY_AT_GATE: ['warn', 'Pay at gate'],
  COMPLETED: ['good', 'Paid'],
  CANCELLED: ['plain', 'Cancelled'],
  AWAITING_APPROVAL: ['info', 'Awaiting approval'],
  ESCALATED: ['warn', 'Escalated'],
  APPROVED: ['good', 'Approved'],
  REJECTED: ['bad', 'Rejected'],
  EXPIRED: ['plain', 'Expired'],
};

/** A reservation's or a ticket's status. */
export function Status({ of }: { of: { status: keyof typeof STATUSES } }): VNode {
  const [tone, label] = STATUSES[of.status];
  return <Badge tone={tone}>{label}</Badge>;
}

export function StayFacts({ reservation }: Props): VNode {
  const { lotName, spot, plate, startsAt, endsAt, timeZone, checkedInAt } = reservation;
  return (
    <Facts
      of={{
        Where: `${lotName}, spot ${spot}`,
        Plate: <Plate plate={plate} />,
        Arrive: formatInstant(startsAt, timeZone),
        Leave: formatInstant(endsAt, timeZone),
        'Checked in': checkedInAt && formatInstant(checkedInAt, timeZone),
      }}
    />
  );
}

export function MoneyFacts({ reservation }: Props): VNode {
  const { currency, amountMinor, paidMinor, refundedMinor, refundingMinor, disputedMinor, dueMinor } =
    reservation;
  const ifAny = (minor: number): string | false => minor > 0 && money(minor, currency);
  return (
    <Facts
      of={{
        Price: money(amountMinor, currency),
        Paid: money(paidMinor, currency),
        Refunded: ifAny(refundedMinor),
        'Refund under way': ifAny(refundingMinor),
        Disputed: ifAny(disputedMinor),
        'Still to pay': ifAny(dueMinor),
      }}
    />
  );
}

export function ReservationLink({ reservation }: Props): VNode {
  return (
    <a class="code" href={`/console/reservations/${reservation.id}`}>
      {reservation.code}
    </a>
  );
}
