import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Change } from '../change.js';
import type { Reservation, Ticket } from '../db/schema.js';
import { AmountMinor, Email, Id, line, paragraphs } from '../input/fields.js';
import { identify, replay, type Requester } from '../input/idempotency.js';
import { readPhone } from '../input/phone.js';
import { getLot } from '../lots/lots.js';
import { formatMoney } from '../money.js';
import { invalidField } from '../refusal.js';
import { tryLockReservation } from '../reservations/reservation.js';
import { lockKey } from '../waits/waits.js';
import { approvalsNeeded, readTicketPolicy } from './policy.js';
import { openApprovalWait, refundsAskedMinor } from './ticket.js';

export const TicketRequest = z.strictObject({
  subject: line(200),
  description: paragraphs(5000).nullish(),
  customer: z
    .strictObject({ phone: z.string().max(40).nullish(), email: Email.nullish() })
    .default({})
    .meta({ description: "Who hears the outcome. Left empty, the reservation's driver does." }),
  reservationId: Id.nullish(),
  refundMinor: AmountMinor.nullish(),
});
export type TicketRequest = z.infer<typeof TicketRequest>;

/** Creates a ticket with its wait already open, and starts its workflow. A repeated request gets the same ticket. */
export async function openTicket(
  change: Change,
  requester: Requester,
  request: TicketRequest,
): Promise<Ticket> {
  // Twins queue here, so the second finds the first one's ticket.
  await lockKey(change, `${requester.id} ${requester.idempotencyKey}`);
  const reservation = await lockNamedReservation(change, request);
  const details = {
    subject: request.subject,
    description: request.description || null,
    ...(await contactFor(change, request, reservation)),
    reservationId: reservation?.id ?? null,
    refundMinor: request.refundMinor ?? 0,
    currency: reservation?.currency ?? null,
  };
  const identity = identify(requester, [details]);
  const earlier = await change.tx
    .selectFrom('tickets')
    .selectAll()
    .where('callerId', '=', identity.callerId)
    .where('idempotencyKey', '=', identity.idempotencyKey)
    .executeTakeFirst();
  if (earlier) return replay(earlier, identity);

  const { reservationId, refundMinor, currency } = details;
  const policy = await readTicketPolicy(change.tx);
  const askedBeforeMinor =
    reservationId && refundMinor > 0
      ? await refundsAskedMinor(change.tx, reservationId, ['AWAITING_APPROVAL', 'ESCALATED', 'APPROVED'])
      : 0;
  const round = {
    id: randomUUID(),
    status: 'AWAITING_APPROVAL',
    approvalsNeeded: approvalsNeeded(policy, askedBeforeMinor + refundMinor, currency),
  } as const;
  change.note(round.id, 'ticket.opened', { reservationId, refundMinor, currency });
  if (reservationId)
    change.note(reservationId, 'reservation.ticket_opened', { ticketId: round.id, refundMinor, currency });
  const wait = await openApprovalWait(change, round);
  change.start({ workflow: 'ticketApproval', id: round.id });
  return change.tx
    .insertInto('tickets')
    .values({
      ...round,
      ...identity,
      ...details,
      policy,
      waitId: wait.id,
      openedBy: requester.name,
      createdAt: change.now,
    })
    .returningAll()
    .executeTakeFirstOrThrow();
}

async function lockNamedReservation(
  change: Change,
  { reservationId, refundMinor }: TicketRequest,
): Promise<Reservation | undefined> {
  if (!reservationId) {
    if (refundMinor) throw invalidField('reservationId', 'is required for a refund');
    return undefined;
  }
  const reservation = await tryLockReservation(change, reservationId);
  if (!reservation) throw invalidField('reservationId', 'names no reservation');
  const { amountMinor, currency } = reservation;
  if (refundMinor && refundMinor > amountMinor) {
    throw invalidField(
      'refundMinor',
      `is more than the reservation's price, ${formatMoney(amountMinor, currency)}`,
    );
  }
  return reservation;
}

async function contactFor(
  { tx }: Change,
  { customer: { phone, email } }: TicketRequest,
  reservation: Reservation | undefined,
): Promise<{ phone: string | null; email: string | null }> {
  if (!phone && !email) {
    if (!reservation) throw invalidField('customer', 'needs a phone or an email');
    return { phone: reservation.phone, email: reservation.email };
  }
  const country = reservation ? (await getLot(tx, reservation.lotId)).country : null;
  return { phone: phone ? readPhone('customer.phone', phone, country) : null, email: email ?? null };
}
