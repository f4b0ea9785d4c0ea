import { expect, test } from 'vitest';
import { app, statuses, stranger, times } from './site.js';
import { bookingForm } from './visitor.js';

test.each([
  { spots: 8, allowed: 1 },
  { spots: 15, allowed: 2 },
  { spots: 16, allowed: 3 },
])(
  'one address gets $allowed of the unpaid share of $spots spots, which leaves room for another driver',
  async ({ spots, allowed }) => {
    const lotId = `lot-of-${spots}`;
    await app.putLot(lotId, { spots, isPublic: true });
    const greedy = stranger();

    const answers = await Promise.all(times(4, () => greedy.post('/', bookingForm(app, { lotId }))));

    expect(statuses(answers)).toEqual([...times(allowed, () => 303), ...times(4 - allowed, () => 429)]);
    expect((await stranger().post('/', bookingForm(app, { lotId }))).status).toBe(303);
  },
);

test('an unpaid booking elsewhere does not keep an address out of a small lot', async () => {
  await app.putLot('tiny', { spots: 2, isPublic: true });
  const driver = stranger();

  expect((await driver.post('/', bookingForm(app))).status).toBe(303);
  expect((await driver.post('/', bookingForm(app, { lotId: 'tiny' }))).status).toBe(303);
});
