import type { Change } from '../change.js';
import { DAY_MS } from '../clock.js';
import type { Database } from '../db/schema.js';
import { Refusal } from '../refusal.js';
import { lockReservation } from '../reservations/reservation.js';
import { selectViews, type ViewRow } from '../reservations/view.js';
import { openTicket, type TicketRequest } from '../tickets/open-ticket.js';
import { spendAllowance, type Allowance } from './allowances.js';
import { DRIVER } from './booking.js';

const TICKETS_PER_LINK: Allowance = {
  name: 'tickets',
  uses: 3,
  windowMs: 30 * DAY_MS,
  refusal: 'You have already sent us three requests about this booking. Please speak to the staff.',
};

export async function getByLink(db: Database, token: string): Promise<ViewRow> {
  const row = await selectViews(db).where('linkToken', '=', token).executeTakeFirst();
  if (!row) throw new Refusal('not_found', 'This link leads to no booking. Check that you copied all of it.');
  return row;
}

/** Each ticket mails the approvers, so a link opens only a few, and only once its booking has been paid. */
export async function openTicketByLink(
  change: Change,
  idempotencyKey: string,
  request: TicketRequest & { reservationId: string },
): Promise<void> {
  const { reservationId } = request;
  const requester = { id: `${DRIVER}:${reservationId}`, name: DRIVER, idempotencyKey };
  const { paidMinor } = await lockReservation(change, reservationId);
  if (paidMinor === 0) throw new Refusal('not_paid', 'Nothing has been paid for this booking.');
  const isRepeat = await change.tx
    .selectFrom('tickets')
    .select('id')
    .where('callerId', '=', requester.id)
    .where('idempotencyKey', '=', idempotencyKey)
    .executeTakeFirst();
  if (!isRepeat) await spendAllowance(change, TICKETS_PER_LINK, reservationId);
  await openTicket(change, requester, request);
}

/** The tickets that this reservation's link opened. Those that staff opened are not the driver's to read. */
export function ticketsOpenedByLink<T extends { openedBy: string }>(tickets: T[]): T[] {
  return tickets.filter(({ openedBy }) => openedBy === DRIVER);
}
