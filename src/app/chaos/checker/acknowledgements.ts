import { accountsOf } from './accounts.js';
import { isDecided, wasBooked, type Evidence } from './evidence.js';
import { byId } from './groups.js';

export function* unkeptAcknowledgements(evidence: Evidence): Iterable<string> {
  const { told } = evidence;
  const reservations = byId(evidence.reservations);
  const tickets = byId(evidence.tickets);

  for (const { id, status, spot, amountMinor } of told.bookings) {
    const shown = reservations.get(id);
    if (!shown) yield `Reservation ${id} was acknowledged and is gone.`;
    else if (shown.spot !== spot || shown.amountMinor !== amountMinor) {
      yield `Reservation ${id} was acknowledged with another spot or price.`;
    } else if (status === 'COMPLETED' || status === 'PAY_AT_GATE') {
      const isTakenAway = shown.status === 'CANCELLED' && !told.cancellations.includes(id);
      if (!wasBooked(shown) || isTakenAway) yield `Reservation ${id} was ${status} and is ${shown.status}.`;
    }
  }
  for (const id of told.cancellations) {
    if (reservations.get(id)?.status !== 'CANCELLED') yield `The cancellation of ${id} is gone.`;
  }
  for (const { shown, offlineMinor } of accountsOf(evidence)) {
    if (shown.paidMinor < offlineMinor) yield `An acknowledged payment for ${shown.id} is gone.`;
  }
  const paidInTime = [
    ...told.events.flatMap(({ matched }) => matched),
    ...told.gatePayments.map(({ reservationId }) => reservationId),
  ];
  for (const id of paidInTime) {
    if (reservations.get(id)?.status === 'CANCELLED' && !told.cancellations.includes(id)) {
      yield `A payment for ${id} was accepted, and the booking was cancelled all the same.`;
    }
  }
  for (const id of told.tickets) if (!tickets.has(id)) yield `Ticket ${id} was acknowledged and is gone.`;
  for (const decision of told.decisions) {
    const shown = tickets.get(decision.ticketId);
    const isRecorded = evidence.answeredBy[decision.ticketId]?.includes(decision.approver);
    const isUndone = isDecided(decision) && shown?.status !== decision.status;
    if (decision.isAccepted && (!isRecorded || isUndone)) {
      yield `The decision of ${decision.approver} on ticket ${decision.ticketId} is gone.`;
    }
  }
}
