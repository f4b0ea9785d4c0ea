import type { TestApp } from '../support/app.js';
import type { Desk } from '../support/money.js';

/** A booking that was paid by card, cancelled, and refunded in full. */
export async function bookRefunded(app: TestApp, desk: Desk) {
  const reservation = await desk.bookPaid();
  await desk.cancel(reservation.id);
  await app.untilReservation(reservation.id, { refundedMinor: 1500 });
  return reservation;
}
