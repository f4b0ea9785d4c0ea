import { z } from 'zod';
import type { Change } from '../change.js';
import { Email, Id, Plate } from '../input/fields.js';
import { readPhone } from '../input/phone.js';
import { eraseReservations, eraseTickets, idsOf } from './erase.js';
import { ERASED } from './settled.js';

export const ErasureRequest = z
  .strictObject({
    reservationId: Id.optional(),
    ticketId: Id.optional(),
    phone: z.string().max(40).optional().meta({ description: 'With its country code.' }),
    email: Email.optional(),
    plate: Plate.optional(),
  })
  .refine((request) => Object.keys(request).length > 0, 'must name a record or a person')
  .meta({ minProperties: 1 });
export type ErasureRequest = z.infer<typeof ErasureRequest>;

const Records = z.object({ reservations: z.array(z.string()), tickets: z.array(z.string()) });

export const ErasureReport = z.object({
  erased: Records,
  unsettled: Records.meta({ description: 'Left as they were. Ask again once they are settled.' }),
});
export type ErasureReport = z.infer<typeof ErasureReport>;

/** Erases every settled record that matches any one of the fields that the request gives. */
export async function eraseOnRequest(change: Change, request: ErasureRequest): Promise<ErasureReport> {
  const { reservationId, ticketId, email, plate } = request;
  const phone = request.phone === undefined ? undefined : readPhone('phone', request.phone, null);
  const find = async (table: 'reservations' | 'tickets', fields: Fields): Promise<string[]> =>
    idsOf(
      await change.tx
        .selectFrom(table)
        .select('id')
        .where((eb) => eb.or(fields))
        .where('requestHash', '<>', ERASED)
        .execute(),
    );
  const reservations = { id: reservationId, phone, email, plate };
  const tickets = { id: ticketId, phone, email, reservationId };

  const erased = await eraseReservations(change, await find('reservations', reservations));
  erased.tickets.push(...(await eraseTickets(change, await find('tickets', tickets))));
  return {
    erased,
    unsettled: {
      reservations: await find('reservations', reservations),
      tickets: await find('tickets', tickets),
    },
  };
}

type Fields = Partial<Record<'id' | 'phone' | 'email' | 'plate' | 'reservationId', string>>;
