import { expect, test } from 'vitest';
import { HOUR_MS } from '../../src/domain/clock.js';
import type { TestApp } from '../support/app.js';
import { withDesk, type Desk } from '../support/money.js';

let app: TestApp;
let desk: Desk;
withDesk((...started) => ([app, desk] = started));

test.for([
  ['removing', { spots: ['A2'] }],
  ['closing', { spots: ['A1', 'A2'], closedSpots: ['a1'] }],
] as const)(
  '%s a spot moves its booking, at the old price, and tells the driver',
  async ([lotId, change]) => {
    await app.putLot(lotId, { spots: 2 });
    const reservation = await desk.bookPaid({ lotId });
    expect(reservation.spot).toBe('A1');

    expect(
      (await app.putLot(lotId, { ...change, spots: [...change.spots], hourlyRateMinor: 900 })).status,
    ).toBe(200);

    expect(await app.reservation(reservation.id)).toMatchObject({
      spot: 'A2',
      amountMinor: 1500,
      dueMinor: 0,
    });
    await expect
      .poll(() => desk.texts(reservation))
      .toContainEqual(expect.stringMatching(/changed.*spot A2/));
    expect((await app.reserve({ lotId })).body).toMatchObject({ code: 'sold_out' });
  },
);

test('a change that strands a booking or a parked car is refused whole, with their ids', async () => {
  const lotId = 'full';
  await app.putLot(lotId, { spots: 2 });
  const [stranded] = [await desk.bookPaid({ lotId }), await desk.bookPaid({ lotId })];
  const movable = await desk.bookPaid({ lotId, startsInMs: 24 * HOUR_MS });
  const parked = await desk.bookPaid({ lotId, startsInMs: 0 });
  await desk.post(parked.id, 'check-in');

  expect(await app.putLot(lotId, { spots: ['A2'], name: 'Renamed' })).toMatchObject({
    status: 409,
    body: { code: 'spots_in_use', reservationIds: [parked.id, stranded.id] },
  });
  expect((await app.reservation(movable.id)).spot).toBe('A1');
  expect((await app.api.get(`/v1/lots/${lotId}`)).body).toMatchObject({
    name: 'Test Garage',
    spots: ['A1', 'A2'],
  });
});

test('stays that are over do not pin a spot, and a spot that comes back is the same spot', async () => {
  const lotId = 'past';
  await app.putLot(lotId, { spots: 1 });
  const over = await desk.bookPaid({ lotId, startsInMs: 0 });
  app.advanceClock(3 * HOUR_MS);
  expect((await app.putLot(lotId, { spots: [] })).status).toBe(200);
  expect((await app.reservation(over.id)).spot).toBe('A1');

  expect((await app.putLot(lotId, { spots: ['a1'] })).body.spots).toEqual(['A1']);
});

test('bookings that race the removal of spots all end up on spots that remain, one to each', async () => {
  const lotId = 'race';
  const remaining = ['A5', 'A6', 'A7', 'A8', 'A9', 'A10'];
  await app.putLot(lotId, { spots: 10 });
  const book = () => app.reserveAsync({ lotId });

  const [first, saved, second] = await Promise.all([
    Promise.all([book(), book(), book()]),
    app.putLot(lotId, { spots: remaining }),
    Promise.all([book(), book(), book()]),
  ]);

  expect(saved.status).toBe(200);
  const booked = await Promise.all([...first, ...second].map((id) => app.reservation(id)));
  expect(booked.map(({ spot }) => spot).sort()).toEqual(remaining.sort());
});
