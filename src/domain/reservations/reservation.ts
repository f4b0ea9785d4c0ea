import type { Updateable } from 'kysely';
import type { Change } from '../change.js';
import type { Database, Reservation, Schema } from '../db/schema.js';
import { notFound, Refusal } from '../refusal.js';

export async function getReservation(db: Database, id: string): Promise<Reservation> {
  const reservation = await db.selectFrom('reservations').selectAll().where('id', '=', id).executeTakeFirst();
  if (!reservation) throw notFound('reservation');
  return reservation;
}

/** Every change to a reservation or its money takes this lock first, so they happen one at a time. */
export async function lockReservation(change: Change, id: string): Promise<Reservation> {
  const reservation = await tryLockReservation(change, id);
  if (!reservation) throw notFound('reservation');
  return reservation;
}

export function tryLockReservation({ tx }: Change, id: string): Promise<Reservation | undefined> {
  return tx.selectFrom('reservations').selectAll().where('id', '=', id).forNoKeyUpdate().executeTakeFirst();
}

export function updateReservation(
  { tx }: Change,
  id: string,
  fields: Updateable<Schema['reservations']>,
): Promise<Reservation> {
  return tx
    .updateTable('reservations')
    .set(fields)
    .where('id', '=', id)
    .returningAll()
    .executeTakeFirstOrThrow();
}

export function isBooked({ status }: Pick<Reservation, 'status'>): boolean {
  return status === 'COMPLETED' || status === 'PAY_AT_GATE';
}

/** Neither booked nor cancelled yet: the saga is still at work. */
export function isUndecided({ status }: Pick<Reservation, 'status'>): boolean {
  return status === 'HELD' || status === 'PAYMENT_PENDING';
}

export function refuseIfCancelled({ status }: Pick<Reservation, 'status'>): void {
  if (status === 'CANCELLED') throw new Refusal('reservation_cancelled', 'This reservation is cancelled.');
}

/** The driver's own page. Whoever has the link can see and cancel the booking. */
export function privateLink({ publicUrl }: { publicUrl: string }, { linkToken }: Reservation): string {
  return `${publicUrl}/r/${linkToken ?? ''}`;
}
