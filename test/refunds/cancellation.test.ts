import { describe, expect, test } from 'vitest';
import { HOUR_MS } from '../../src/domain/clock.js';
import { untilNoted } from '../reservations/harness.js';
import type { TestApp } from '../support/app.js';
import { withDesk, type Desk } from '../support/money.js';

let app: TestApp;
let desk: Desk;
withDesk((...started) => ([app, desk] = started));

const preview = async (id: string) => (await app.api.get(`/v1/reservations/${id}/cancellation`)).body;

/** Waits until the cancellation is carried out and the lot's only spot is for sale again. */
async function untilUndone(id: string, totals: object) {
  const { lotId, startsAt, endsAt } = await app.untilReservation(id, {
    status: 'CANCELLED',
    reason: 'cancelled',
    dueMinor: 0,
    ...totals,
  });
  const availability = `/v1/lots/${lotId}/availability?startsAt=${String(startsAt)}&endsAt=${String(endsAt)}`;
  await expect.poll(async () => (await app.api.get(availability)).body).toMatchObject({ free: 1 });
}

let lots = 0;
async function oneSpot(terms: object = {}) {
  const lotId = `lot-${++lots}`;
  await app.putLot(lotId, { spots: 1, ...terms });
  return { lotId };
}

describe('cancelling releases the spot and keeps nothing', () => {
  test('of a paid booking, with one refund and one message however often it is asked for', async () => {
    const reservation = await desk.bookPaid(await oneSpot());
    const replies = await Promise.all([1, 2, 3].map(() => desk.cancel(reservation.id)));

    expect(replies.map(({ status }) => status)).toEqual([200, 200, 200]);
    await untilUndone(reservation.id, { paidMinor: 1500, refundedMinor: 1500 });
    await desk.untilQuiet();
    expect(await desk.refunds(reservation.id)).toEqual(['1500 succeeded']);
    expect((await desk.texts(reservation)).slice(1)).toEqual([
      expect.stringMatching(/cancelled.*refunding.*15\.00/),
    ]);
  });

  test('of a held booking, which is then never charged', async () => {
    await app.restart({ role: 'api' });
    const id = await app.reserveAsync(await oneSpot());
    expect((await app.reservation(id)).status).toBe('HELD');
    await desk.post(id, 'cancel', undefined, { Prefer: 'respond-async' });
    await app.restart();

    await untilUndone(id, { paidMinor: 0 });
    expect((await desk.books(id)).confirms).toEqual([]);
  });

  test('of an open checkout, which can no longer be paid', async () => {
    const id = await app.reserveAsync({ ...(await oneSpot()), payment: { method: 'checkout' } });
    const { paymentUrl } = await app.untilReservation(id, { execution: { status: 'SUSPENDED' } });
    await desk.cancel(id);

    await untilUndone(id, { paidMinor: 0 });
    await untilNoted(app, id, 'payment.voided');
    expect(await app.sandbox.pay(paymentUrl!)).toBe(410);
  });

  test('of a charge in flight, without waiting for the gateway to come back', async () => {
    const { id } = await desk.bookUnknown(await oneSpot());
    await desk.cancel(id);
    await untilUndone(id, { paidMinor: 0 });

    await desk.heal();
    await app.untilReservation(id, { status: 'CANCELLED', paidMinor: 1500, refundedMinor: 1500 });
    expect(await desk.books(id)).toMatchObject({ charges: [{ amount: 1500 }], refunds: [{ amount: 1500 }] });
  });

  test('of an unpaid pay-at-gate booking, even inside the fee period', async () => {
    const { id } = await desk.bookUnpaid({ ...(await oneSpot()), startsInMs: 0 });
    await desk.cancel(id);

    await untilUndone(id, { costMinor: 0, refundingMinor: 0 });
  });

  test('of a booking paid in cash, which a person repays', async () => {
    const { id } = await desk.bookUnpaid(await oneSpot());
    await desk.payCash(id);
    await desk.cancel(id);
    await untilUndone(id, { refundingMinor: 1500, refundedMinor: 0 });

    const item = await desk.untilItem('repay_by_hand', id);
    expect((await desk.act(item, 'settle')).body.code).toBe('invalid_request');
    await desk.act(item, 'settle', 'Handed over at the desk');
    expect(await app.reservation(id)).toMatchObject({ refundingMinor: 0, refundedMinor: 1500 });
    expect(await desk.refunds(id)).toEqual([]);
  });
});

test('a car that is checked in cannot be cancelled', async () => {
  const { id } = await desk.bookPaid({ startsInMs: 0 });
  await desk.post(id, 'check-in');

  expect(await desk.cancel(id)).toMatchObject({ status: 409, body: { code: 'already_checked_in' } });
});

test('the terms at booking decide the preview and the refund, whatever the lot says later', async () => {
  const { lotId } = await oneSpot({ freeCancellationMinutes: 120, cancellationFeePercent: 20 });
  const reservation = await desk.bookPaid({ lotId, startsInMs: 3 * HOUR_MS });
  await app.putLot(lotId, { spots: 1, freeCancellationMinutes: 10_000, hourlyRateMinor: 900 });
  expect(await preview(reservation.id)).toMatchObject({ feeMinor: 0, refundMinor: 1500, currency: 'EUR' });

  app.advanceClock(HOUR_MS);
  expect(await preview(reservation.id)).toMatchObject({ feeMinor: 300, refundMinor: 1200 });
  await desk.cancel(reservation.id);

  await untilUndone(reservation.id, { costMinor: 300, refundedMinor: 1200 });
  expect(await desk.refunds(reservation.id)).toEqual(['1200 succeeded']);
  await expect
    .poll(() => desk.texts(reservation))
    .toContainEqual(expect.stringMatching(/fee is \D*3\.00.*12\.00/));
});

test('a cancellation and two approved tickets at one moment return what was paid, and no more', async () => {
  const bookings = await Promise.all([1, 2, 3, 4].map(() => desk.bookPaid()));
  await Promise.all(
    bookings.map(async ({ id }, index) => {
      const [first, second] = [await desk.openTicket(id, 1000), await desk.openTicket(id, 1000)];
      // Half of the cancellations start level with both approvals, and half with the second.
      const approved = desk.approve(first);
      if (index % 2) await approved;
      await Promise.all([approved, desk.approve(second), desk.cancel(id)]);
      await app.untilReservation(id, { status: 'CANCELLED', refundedMinor: 1500, refundingMinor: 0 });
    }),
  );

  for (const { id } of bookings) {
    const { refunds } = await desk.books(id);
    expect(refunds.reduce((sum, { amount }) => sum + amount, 0)).toBe(1500);
    // An order for too much would have been refused by the gateway, and raised.
    expect(await desk.itemsAbout(id)).toEqual([]);
  }
});
