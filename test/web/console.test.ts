import { expect, onTestFinished, test } from 'vitest';
import { newSecret } from '../../src/domain/ids.js';
import { app, lotForm, staff, statuses, stranger, times } from './site.js';
import { paidBooking, setBreaker } from './visitor.js';

test('support opens a refund ticket and cancels from the console, under their own name', async () => {
  const [{ id }, { key, name }] = [await paidBooking(app), await app.newUser('support')];
  const support = await stranger().signIn(key);
  const path = `/console/reservations/${id}`;

  const { location } = await support.post(path, {
    intent: 'openTicket',
    subject: 'Left early',
    refundMinor: '4.5',
  });
  await support.post(path, { intent: 'cancel', feeMinor: '0' });

  const ticketId = /tickets\/([\w-]+)/.exec(location!)![1]!;
  expect(await app.ticket(ticketId)).toMatchObject({ openedBy: name, reservationId: id, refundMinor: 450 });
  await app.untilReservation(id, { status: 'CANCELLED', refundedMinor: 1500 });
});

test('the attendant texts a payment link, and a part payment sent twice is recorded once', async () => {
  await setBreaker(app, 'OPEN');
  const [id, attendant] = [await app.reserveAsync({ startsInMs: 0 }), await staff('gate')];
  const payment = { intent: 'pay', subjectId: id, method: 'upi', amountMinor: '5', nonce: newSecret() };

  await Promise.all(times(2, () => attendant.post('/console/gate', payment)));
  await setBreaker(app, 'CLOSED');
  await attendant.post('/console/gate', { intent: 'collectLater', subjectId: id });

  await app.untilReservation(id, { paidMinor: 500, dueMinor: 1000, paymentUrl: expect.any(String) });
});

test.each([{ intent: 'pay', method: 'cash', amountMinor: '15' }, { intent: 'collectLater' }] as Record<
  string,
  string
>[])('$intent at the gate checks the car in, unless it is too early', async (action) => {
  await setBreaker(app, 'OPEN');
  const [here, early] = [await app.reserveAsync({ startsInMs: 0 }), await app.reserveAsync()];
  const attendant = await staff('gate');

  for (const subjectId of [here, early])
    expect((await attendant.post('/console/gate', { ...action, subjectId })).status).toBe(303);

  expect(await app.reservation(here)).toMatchObject({ checkedInAt: expect.any(String) });
  expect(await app.reservation(early)).toMatchObject({ checkedInAt: null });
});

test('with several lots the gate answers only for the one chosen, and remembers it', async () => {
  await app.putLot('annex');
  const [{ id, plate }, attendant] = [await paidBooking(app, { startsInMs: 0 }), await staff('gate')];
  const verdict = async () =>
    /class="verdict.*?<h2>(.*?)<\/h2>/.exec((await attendant.get(`/console/gate?q=${plate}`)).html)?.[1];
  const choose = (lotId: string) => attendant.post('/console/gate', { intent: 'chooseLot', lotId });

  expect((await choose('')).status).toBe(422);
  expect(await verdict()).toBeUndefined();
  await choose('annex');
  expect(await verdict()).toBe('No booking');
  await choose('main');
  expect(await verdict()).toBe('Let in');
  await attendant.post('/console/gate', { intent: 'checkIn', subjectId: id });
  expect(await app.reservation(id)).toMatchObject({ checkedInAt: expect.any(String) });
});

test.each(['A1-A25', 'A1, A2, A3'])(
  '%s is not saved as one spot, and the form says what to type',
  async (spots) => {
    const { status, html } = await (await staff('admin')).post('/console/lots/_new', lotForm('typed', spots));

    expect([status, html.includes('write a range as A1..A25')]).toEqual([422, true]);
    expect((await app.api.get('/v1/lots/typed')).status).toBe(404);
  },
);

test('reloading after "Make key" makes no second key', async () => {
  const admin = await staff('admin');
  const form = { intent: 'create', name: 'Only once', role: 'gate', nonce: newSecret() };

  expect(statuses(await Promise.all(times(3, () => admin.post('/console/keys', form))))).toEqual([
    200, 409, 409,
  ]);

  const { body } = await app.api.get<{ data: { name: string }[] }>('/v1/keys');
  expect(body.data.filter(({ name }) => name === form.name)).toHaveLength(1);
});

test("the sandbox panel sets each fault's rate, for admins alone", async () => {
  const { service } = await app.startAnother({ role: 'api', sandboxUrl: app.sandboxServer.url });
  onTestFinished(() => app.sandbox.clearFaults());
  const setLate = async (key: string, percent: string) =>
    (
      await (
        await stranger(service.url).signIn(key)
      ).post('/console/sandbox', { intent: 'rates', WEBHOOK_LATE: percent })
    ).status;

  expect(await setLate(app.api.key, '25')).toBe(303);
  expect(await setLate(app.api.key, '101')).toBe(422);
  expect(await setLate((await app.newUser('manager')).key, '50')).toBe(403);
  expect(await app.sandbox.faults()).toEqual({ rates: { WEBHOOK_LATE: 0.25 } });
});

test('an erased reservation has no private page, and staff can still read it', async () => {
  const { id, link } = await paidBooking(app);
  const erased = { plate: null, phone: null, email: null, linkToken: null };
  await app.service.store.db.updateTable('reservations').set(erased).where('id', '=', id).execute();

  expect(statuses([await stranger().get(link), await stranger().get('/r/null')])).toEqual([404, 404]);
  expect((await (await staff('support')).get(`/console/reservations/${id}`)).html).toContain('Erased');
});
