import { afterAll, beforeAll, expect, test } from 'vitest';
import { startTestApp, type TestApp } from '../support/app.js';
import { startTimeSkipping } from '../support/engines.js';

let temporal: Awaited<ReturnType<typeof startTimeSkipping>>;
let app: TestApp;

beforeAll(async () => {
  temporal = await startTimeSkipping();
  app = await startTestApp({ temporal });
});

afterAll(async () => {
  await app.stop();
  await temporal.teardown();
});

test('books a spot, charges once and confirms by SMS', async () => {
  const id = await app.reserveAsync();

  const { driver } = await app.untilReservation(id, { status: 'COMPLETED', paidMinor: 1500, dueMinor: 0 });
  await app.untilDelivered();

  expect((await app.sandbox.books({ reservationId: id })).charges).toMatchObject([{ amount: 1500 }]);
  expect((await app.sandbox.books({ to: driver.phone! })).messages).toMatchObject([
    { channel: 'sms', body: expect.stringContaining('Parking confirmed') },
  ]);
  expect(app.stepsOf({ workflow: 'reserveAndPrepay', id })).toEqual([
    'holdSpot',
    'requestPayment',
    'confirmReservation',
  ]);
});
