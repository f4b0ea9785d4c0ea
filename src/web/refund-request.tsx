import type { VNode } from 'preact';
import type { Reservation } from '../domain/db/schema.js';
import { parseInput } from '../domain/input/fields.js';
import { refundableMinor } from '../domain/payments/balance.js';
import { TicketRequest } from '../domain/tickets/open-ticket.js';
import { readAmountMinor, typedAmount } from './http/form-values.js';
import type { Fields } from './http/visit.js';
import { Input, TextArea } from './ui/forms.js';

/** The fields of a refund ticket, for drivers and staff alike. */
export function RefundFields({ reservation }: { reservation: Reservation }): VNode {
  const { currency } = reservation;
  return (
    <>
      <Input name="subject" label="Reason" maxLength={200} />
      <TextArea name="description" label="Details" optional maxLength={5000} />
      <Input
        name="refundMinor"
        label={`Amount in ${currency}`}
        kind="amount"
        value={typedAmount(Math.min(refundableMinor(reservation), reservation.amountMinor), currency)}
      />
    </>
  );
}

export function readRefundRequest(
  body: Fields,
  { id, currency }: Reservation,
): TicketRequest & { reservationId: string } {
  const refundMinor = readAmountMinor('refundMinor', body.refundMinor, currency);
  const { subject, description } = body;
  return { ...parseInput(TicketRequest, { subject, description, refundMinor }), reservationId: id };
}
