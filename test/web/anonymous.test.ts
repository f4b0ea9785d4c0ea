import { describe, expect, onTestFinished, test } from 'vitest';
import { HOUR_MS, MINUTE_MS } from '../../src/domain/clock.js';
import { newSecret } from '../../src/domain/ids.js';
import { app, from, search, statuses, stranger, times } from './site.js';
import { bookingForm, paidBooking, setBreaker, type Visitor } from './visitor.js';

describe('anonymous callers', () => {
  test('one form sent five times at once makes one booking, by "driver"', async () => {
    const [form, driver] = [
      { ...bookingForm(app), nonce: newSecret() } as Record<string, string>,
      stranger(),
    ];

    const answers = await Promise.all(times(5, () => driver.post('/', form)));

    expect([...new Set(answers.map(({ location }) => location))]).toEqual([
      expect.stringMatching(/^\/r\/[\w-]{32}$/),
    ]);
    const found = await search(form.plate!);
    expect(found).toHaveLength(1);
    const { body } = await app.api.get<{ data: object[] }>(`/v1/reservations/${found[0]!.id}/timeline`);
    expect(body.data[0]).toMatchObject({ type: 'reservation.held', actor: 'driver' });
    expect((await stranger().post('/', { ...form, nonce: '' })).status).toBe(400);
  });

  test('a lot that is not public is neither shown nor bookable', async () => {
    await app.putLot('private', { name: 'Members Only' });

    expect((await stranger().get('/?lotId=private')).html).not.toContain('Members Only');
    for (const lotId of ['private', 'missing']) {
      const { status, html } = await stranger().post('/', bookingForm(app, { lotId }));
      expect([status, html.includes('Car park is not open for booking.')]).toEqual([422, true]);
    }
  });

  test('a rush on two processes takes no more than the share, pay-at-gate included, and paying frees it', async () => {
    await app.putLot('share', { spots: 20, isPublic: true, anonymousSharePercent: 25 });
    const urls = [app.url, (await app.startAnother({ role: 'api' })).service.url];
    const form = () => bookingForm(app, { lotId: 'share', startsInMs: HOUR_MS });
    await setBreaker(app, 'OPEN');
    expect((await stranger().post('/', { ...form(), payAtGate: 'yes' })).status).toBe(303);
    await setBreaker(app, 'CLOSED');

    const forms = times(16, form);
    const answers = await Promise.all(
      forms.map((fields, index) => stranger(urls[index % 2]).post('/', fields)),
    );

    expect(statuses(answers)).toEqual([...times(4, () => 303), ...times(12, () => 429)]);
    expect((await stranger().post('/', bookingForm(app, { lotId: 'share' }))).status).toBe(303);
    await paidBooking(app, { lotId: 'share', startsInMs: HOUR_MS });

    const [held] = await search(forms[answers.findIndex(({ status }) => status === 303)]!.plate!);
    await app.sandbox.pay(
      (await app.untilReservation(held!.id, { paymentUrl: expect.any(String) })).paymentUrl!,
    );
    await app.untilReservation(held!.id, { status: 'COMPLETED' });
    expect(statuses([await stranger().post('/', form()), await stranger().post('/', form())])).toEqual([
      303, 429,
    ]);
  });

  test('a lot that costs nothing cannot be taken whole either', async () => {
    await app.putLot('free', { spots: 4, isPublic: true, hourlyRateMinor: 0 });
    const free = { lotId: 'free', startsInMs: HOUR_MS };
    const form = bookingForm(app, free);
    await stranger().post('/', form);
    await app.untilReservation((await search(form.plate!))[0]!.id, { status: 'COMPLETED' });

    expect((await stranger().post('/', bookingForm(app, free))).status).toBe(429);
  });

  test('a free stay must be near and short, and the page says so beforehand', async () => {
    await app.putLot('gratis', { isPublic: true, hourlyRateMinor: 0 });

    for (const stay of [{ startsInMs: 3 * HOUR_MS }, { startsInMs: HOUR_MS, hours: 25 }]) {
      const form = bookingForm(app, { lotId: 'gratis', ...stay });
      const { html } = await stranger().get(`/?${new URLSearchParams(form)}`);
      expect(html).toContain('Free parking can be booked for stays that start within two hours');
      expect((await stranger().post('/', form)).status).toBe(422);
    }
  });

  test('an address has three unpaid holds at once, and paying for one makes room', async () => {
    const [driver, forms] = [stranger(), times(3, () => bookingForm(app))];
    expect(statuses(await Promise.all(forms.map((form) => driver.post('/', form))))).toEqual([303, 303, 303]);
    const another = async () => (await driver.post('/', bookingForm(app))).status;
    expect(await another()).toBe(429);

    const { id } = (await search(forms[0]!.plate!))[0]!;
    await app.sandbox.pay((await app.untilReservation(id, { paymentUrl: expect.any(String) })).paymentUrl!);
    await app.untilReservation(id, { status: 'COMPLETED' });

    expect([await another(), await another()]).toEqual([303, 429]);
  });

  test('an address that cancels each booking still gets only 20 in an hour', async () => {
    await setBreaker(app, 'OPEN');
    const driver = stranger();
    const book = () => driver.post('/', bookingForm(app, { startsInMs: HOUR_MS, payAtGate: 'yes' }));
    for (let made = 0; made < 20; made++) {
      const { status, location } = await book();
      expect(status).toBe(303);
      await driver.post(`${location}/cancel`, { intent: 'cancel' });
    }

    expect((await book()).status).toBe(429);
    app.advanceClock(HOUR_MS);
    expect((await book()).status).toBe(303);
  });

  test('trying again and again during an outage does not shut a driver out afterwards', async () => {
    const [driver, form] = [stranger(), bookingForm(app)];
    await setBreaker(app, 'OPEN');
    for (let tries = 0; tries < 21; tries++) expect((await driver.post('/', form)).status).toBe(503);

    await setBreaker(app, 'CLOSED');

    expect((await driver.post('/', form)).status).toBe(303);
  });

  test('a form filled in afresh does not book the same car twice, nor give the link away', async () => {
    const form = bookingForm(app);
    const answers = await Promise.all(times(3, () => stranger().post('/', form)));

    expect(statuses(answers)).toEqual([303, 409, 409]);
    const { html } = answers.find(({ status }) => status === 409)!;
    expect(html).toMatch(/the hold lapses [^<]*\d\d:\d\d/);
    expect(html).not.toContain('/r/');
    const next = { startsAt: form.endsAt!, endsAt: bookingForm(app, { hours: 6 }).endsAt! };
    expect((await stranger().post('/', { ...form, ...next })).status).toBe(303);
    const { location } = answers.find(({ status }) => status === 303)!;
    await stranger().post(`${location}/cancel`, { intent: 'cancel' });
    expect((await stranger().post('/', form)).status).toBe(303);
  });

  test('a debt cannot be cancelled once the stay is over, but an earlier cancellation can be repeated', async () => {
    await setBreaker(app, 'OPEN');
    const form = () => bookingForm(app, { startsInMs: 0, hours: 1, payAtGate: 'yes' });
    const cancel = async (link: string | null) =>
      (await stranger().post(`${link}/cancel`, { intent: 'cancel' })).status;
    const owing = form();
    const [parked, left] = [await stranger().post('/', owing), await stranger().post('/', form())];
    await cancel(left.location);

    app.advanceClock(HOUR_MS);

    expect([await cancel(parked.location), await cancel(left.location)]).toEqual([409, 303]);
    expect(await search(owing.plate!)).toMatchObject([{ status: 'PAY_AT_GATE', dueMinor: 500 }]);
  });

  test.each([
    [
      'phone, however it is spelled',
      6,
      6 * HOUR_MS,
      (n: number) => [stranger(), { 'driver.phone': `${n % 2 ? '+' : '00'}44 7700 900999` }],
    ],
    ['email', 6, 6 * HOUR_MS, () => [stranger(), { 'driver.email': 'someone@example.com' }]],
    ['IPv6 network', 3, 15 * MINUTE_MS, (n: number) => [from(`2001:db8::${n + 1}`), {}]],
  ] as [string, number, number, (n: number) => [Visitor, object]][])(
    'one %s gets %i unpaid bookings in its window',
    async (_holder, limit, windowMs, nth) => {
      await setBreaker(app, 'OPEN');
      const book = (n: number) => {
        const [driver, fields] = nth(n);
        return driver.post('/', {
          ...bookingForm(app, { startsInMs: HOUR_MS }),
          payAtGate: 'yes',
          ...fields,
        });
      };

      const answers = await Promise.all(times(limit + 2, book));

      expect(statuses(answers)).toEqual([...times(limit, () => 303), 429, 429]);
      expect(
        Number(answers.find(({ status }) => status === 429)!.headers.get('retry-after')),
      ).toBeGreaterThan(0);
      app.advanceClock(windowMs);
      expect((await book(0)).status).toBe(303);
    },
  );

  test('pay-at-gate needs the driver to accept it, the lot to allow it, and a stay that is near and short', async () => {
    await app.putLot('prepaid', { isPublic: true, allowPayAtGate: false });
    await setBreaker(app, 'OPEN');
    const soon = { startsInMs: HOUR_MS, payAtGate: 'yes' };

    for (const change of [
      { payAtGate: '' },
      { lotId: 'prepaid' },
      { startsInMs: 3 * HOUR_MS },
      { hours: 25 },
    ]) {
      const form = bookingForm(app, { ...soon, ...change });
      const { status, html } = await stranger().post('/', form);
      expect([status, html.includes('Book and pay at the gate')]).toEqual([503, 'payAtGate' in change]);
      expect(await search(form.plate!)).not.toContainEqual(
        expect.objectContaining({ status: 'PAY_AT_GATE' }),
      );
    }
    const form = bookingForm(app, soon);
    await stranger().post('/', form);
    expect(await search(form.plate!)).toMatchObject([{ status: 'PAY_AT_GATE' }]);
  });

  test('a driver who meets an outage before the breaker opens is told, charged nothing and offered pay-at-gate', async () => {
    await app.sandbox.setFaults({ rates: { DOWN: 1 } });
    onTestFinished(() => app.sandbox.clearFaults());
    const [form, driver] = [bookingForm(app, { startsInMs: HOUR_MS }), stranger()];

    const answer = await driver.post('/', form);
    const { id } = await app.untilReservation((await search(form.plate!))[0]!.id, { status: 'CANCELLED' });
    await setBreaker(app, 'CLOSED');

    // If the saga outlasted the request, the private page has the news and leads back to the form.
    const pass = answer.location && (await driver.get(answer.location)).html;
    const { html } = pass
      ? await driver.get(/href="(\/\?[^"]+)"/.exec(pass)![1]!.replaceAll('&amp;', '&'))
      : answer;
    expect(html).toContain('Book and pay at the gate');
    expect((await app.sandbox.books({ reservationId: id })).charges).toEqual([]);
    await driver.post('/', { ...form, payAtGate: 'yes' });
    await app.untilReservation((await search(form.plate!))[0]!.id, { status: 'PAY_AT_GATE' });
  });

  test('a private link opens three tickets, and a repeated form only one', async () => {
    const { id, link } = await paidBooking(app);
    const ask = (nonce = newSecret()) =>
      stranger().post(`${link}/refund`, { intent: 'ask', subject: 'Why', refundMinor: '1', nonce });
    const nonce = newSecret();

    expect(statuses(await Promise.all(times(4, () => ask(nonce))))).toEqual([303, 303, 303, 303]);
    expect(statuses(await Promise.all(times(4, () => ask())))).toEqual([303, 303, 429, 429]);

    const { body } = await app.api.get<{ data: object[] }>(`/v1/tickets?reservationId=${id}`);
    expect(body.data).toMatchObject(times(3, () => ({ openedBy: 'driver', refundMinor: 100 })));
  });

  test('a cancellation never costs more than its preview showed', async () => {
    const { id, link } = await paidBooking(app, { startsInMs: 30 * MINUTE_MS });
    expect((await stranger().get(`${link}/cancel`)).html).toContain('name="feeMinor" value="0"');
    app.advanceClock(31 * MINUTE_MS);

    const { status, html } = await stranger().post(`${link}/cancel`, { intent: 'cancel', feeMinor: '0' });

    expect([status, html.includes('name="feeMinor" value="1500"')]).toEqual([409, true]);
    expect(await app.reservation(id)).toMatchObject({ status: 'COMPLETED' });
  });
});
