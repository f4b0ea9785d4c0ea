import { sql } from 'kysely';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { SESSION_MS } from '../../src/domain/access/sessions.js';
import { HOUR_MS, MINUTE_MS } from '../../src/domain/clock.js';
import { newSecret } from '../../src/domain/ids.js';
import { startTestApp, type TestApp } from '../support/app.js';
import { startDevServer } from '../support/engines.js';
import { bookingForm, paidBooking, setBreaker, visitor, type Visitor } from './visitor.js';

let temporal: Awaited<ReturnType<typeof startDevServer>>;
let app: TestApp;
let addresses = 0;

beforeAll(async () => {
  temporal = await startDevServer();
  app = await startTestApp({
    temporal,
    settings: { TRUST_PROXY: '1', GATEWAY_TIMEOUT: '30s', RATE_LIMIT_FAILURES: '3' },
  });
  await app.putLot('main', { spots: 400, isPublic: true });
});

afterEach(() => setBreaker(app, 'CLOSED'));

afterAll(async () => {
  await app.stop();
  await temporal.stop();
});

const from = (address: string, url = app.url) => visitor(url, { 'X-Forwarded-For': address });
const stranger = (url?: string) => from(`192.0.2.${++addresses}`, url);
const staff = async (role: Parameters<TestApp['newUser']>[0]) =>
  stranger().signIn((await app.newUser(role)).key);
const statuses = (answers: { status: number }[]) => answers.map(({ status }) => status).sort();
const times = <T>(length: number, make: (index: number) => T) =>
  Array.from({ length }, (_, index) => make(index));
const search = async (q: string) =>
  (await app.api.get<{ data: { id: string }[] }>(`/v1/reservations?q=${q}`)).body.data;

const lotForm = (id: string, spots: string) => ({
  intent: 'save',
  id,
  spots,
  name: 'Typed Garage',
  timeZone: 'Europe/Berlin',
  currency: 'EUR',
  hourlyRateMinor: '5',
  freeCancellationMinutes: '0',
  cancellationFeePercent: '100',
  anonymousSharePercent: '25',
});

async function openTicket(reservationId?: string) {
  const ticket = { subject: 'Refund', customer: { email: 'driver@example.com' }, reservationId };
  return (await app.api.post<{ id: string }>('/v1/tickets', ticket)).body.id;
}

describe('sessions', () => {
  test('the cookie is HttpOnly and SameSite, and neither it nor the key is stored or logged', async () => {
    const [{ key }, browser] = [await app.newUser('manager'), stranger()];

    const { headers } = await browser.post('/console/sign-in', { intent: 'signIn', key });

    expect(headers.get('set-cookie')).toMatch(/Max-Age=43200; Path=\/console;.*HttpOnly; SameSite=Lax$/);
    const kept = JSON.stringify([
      await app.service.store.db.selectFrom('sessions').selectAll().execute(),
      app.logs,
    ]);
    expect(kept).not.toContain(browser.cookie().split('=')[1]);
    expect(kept).not.toContain(key);
  });

  test.each<[string, (keyId: string, browser: Visitor) => unknown]>([
    ['revoking its key', (keyId) => app.api.send('DELETE', `/v1/keys/${keyId}`)],
    ['signing out', (_keyId, browser) => browser.post('/console/sign-out', { intent: 'signOut' })],
    ['its twelfth hour', () => app.advanceClock(SESSION_MS)],
  ])('%s ends a session, even for a copy of the cookie', async (_cause, end) => {
    const { id, key } = await app.newUser('manager');
    const browser = await stranger().signIn(key);
    const copy = visitor(app.url, { cookie: browser.cookie() });
    expect((await copy.get('/console/tickets')).status).toBe(200);

    await end(id, browser);

    expect((await copy.get('/console/tickets')).location).toBe('/console/sign-in?next=%2Fconsole%2Ftickets');
  });

  test('two services on one host keep their own sessions, and the cookie is Secure under https', async () => {
    const settings = { PUBLIC_URL: 'https://parking.example' };
    const other = await startTestApp({ temporal, settings, service: { role: 'api' } });
    onTestFinished(() => other.stop());
    const signIn = async ({ url, api }: TestApp) =>
      (await visitor(url).post('/console/sign-in', { intent: 'signIn', key: api.key })).headers.get(
        'set-cookie',
      );

    expect(await signIn(other)).toMatch(/^holdfast_session=.*; Secure;/);
    expect(await signIn(app)).toMatch(`holdfast_session_${new URL(app.url).port}=`);
    expect(await signIn(app)).not.toContain('Secure');
  });

  test('signing in leads only into the console', async () => {
    const { key } = await app.newUser('manager');
    const after = async (next: string) =>
      (await stranger().post(`/console/sign-in?next=${encodeURIComponent(next)}`, { intent: 'signIn', key }))
        .location;

    expect(await after('/console/attention')).toBe('/console/attention');
    for (const next of ['//other.example', 'https://other.example/console/', '/console.other.example']) {
      expect(await after(next)).toBe('/console');
    }
  });

  test('the sign-in is no way round the limit on guessing keys', async () => {
    const guesser = stranger();
    const guess = async (key: string) =>
      (await guesser.post('/console/sign-in', { intent: 'signIn', key })).status;
    const { key } = await app.newUser('manager');

    expect([await guess('a'), await guess('b'), await guess('c'), await guess(key)]).toEqual([
      422, 422, 422, 429,
    ]);
  });

  test("a wrong key, or a program's, starts no session", async () => {
    for (const key of ['hf_wrong', '', (await app.newUser('app')).key]) {
      const { status, headers } = await stranger().post('/console/sign-in', { intent: 'signIn', key });
      expect([status, headers.get('set-cookie')]).toEqual([422, null]);
    }
  });
});

describe('guards', () => {
  const SECTIONS = [
    'tickets',
    'gate',
    'attention',
    'reservations',
    'health',
    'lots',
    'lots/_new',
    'lots/main',
    'keys',
  ];

  test.each([
    ['gate', ['gate']],
    ['support', ['tickets', 'attention', 'reservations', 'health']],
    ['finance', ['tickets', 'attention', 'reservations', 'health']],
    ['manager', ['tickets', 'gate', 'attention', 'reservations', 'health']],
    ['admin', SECTIONS],
  ] as const)('the %s role opens its own pages and no others', async (role, allowed: readonly string[]) => {
    const browser = await staff(role);
    for (const section of SECTIONS) {
      expect((await browser.get(`/console/${section}`)).status, section).toBe(
        allowed.includes(section) ? 200 : 403,
      );
    }
    expect((await browser.get('/console/sandbox')).status).toBe(404);
  });

  test('seeing a page does not permit its actions', async () => {
    const { id } = await paidBooking(app);
    const [ticketId, support, finance] = [
      await openTicket(id),
      await staff('support'),
      await staff('finance'),
    ];

    const answers = [
      await support.post(`/console/tickets/${ticketId}`, { intent: 'decide', decision: 'approved' }),
      await support.post('/console/attention', { intent: 'settle', subjectId: 'att_1', reason: 'Because' }),
      await finance.post(`/console/reservations/${id}`, { intent: 'cancel' }),
      await finance.post('/console/gate', { intent: 'checkIn', subjectId: id }),
      await finance.post('/console/keys', { intent: 'create', name: 'Me', role: 'admin' }),
      await finance.post('/console/lots/main', { intent: 'save' }),
    ];

    expect(statuses(answers)).toEqual(times(6, () => 403));
    expect(await app.ticket(ticketId)).toMatchObject({ status: 'AWAITING_APPROVAL' });
    expect(await app.reservation(id)).toMatchObject({ status: 'COMPLETED', checkedInAt: null });
  });

  test("a form from another site, or without this session's token, does nothing", async () => {
    const [id, manager, other] = [await openTicket(), await staff('manager'), await staff('manager')];
    const decide = (fields = {}, headers = {}) =>
      manager.post(`/console/tickets/${id}`, { intent: 'decide', decision: 'approved', ...fields }, headers);

    const answers = [
      await decide({ formToken: '' }),
      await decide({ formToken: other.formToken() }),
      await decide({}, { Origin: 'https://other.example' }),
      await decide({}, { Origin: 'null' }),
      await decide({}, { 'Sec-Fetch-Site': 'same-site' }),
      await stranger().post('/', bookingForm(app), { 'Sec-Fetch-Site': 'cross-site' }),
      await stranger().post('/console/sign-in', { intent: 'signIn', key: app.api.key }, { Origin: 'null' }),
    ];

    expect(statuses(answers)).toEqual(times(7, () => 403));
    expect(await app.ticket(id)).toMatchObject({ status: 'AWAITING_APPROVAL' });
    expect((await decide({}, { Origin: app.url })).status).toBe(303);
    expect(await app.ticket(id)).toMatchObject({ status: 'APPROVED' });
  });

  test("only a lot's form, once signed in, may be larger than 64 KiB", async () => {
    const admin = await staff('admin');
    const large = lotForm('large', times(3000, (index) => `Long name of bay number ${index}`).join('\n'));

    expect((await stranger().post('/', large)).status).toBe(413);
    expect((await stranger().post('/console/lots/_new', large)).status).toBe(413);
    expect((await admin.post('/console/keys', large)).status).toBe(413);
    expect((await admin.post('/console/lots/_new', large)).status).toBe(303);
    expect((await admin.post('/console/lots/large', large)).status).toBe(303);
  });

  test('an address that asks for too many pages is told to wait, and no other is', async () => {
    const settings = { TRUST_PROXY: '1', RATE_LIMIT_PAGES: '2' };
    const limited = await startTestApp({ temporal, settings, service: { role: 'api' } });
    onTestFinished(() => limited.stop());
    const eager = stranger(limited.url);

    expect(statuses(await Promise.all(times(3, () => eager.get('/'))))).toEqual([200, 200, 429]);
    const { status, headers } = await eager.post('/', bookingForm(limited));
    expect([status, Number(headers.get('retry-after')) > 0]).toEqual([429, true]);
    expect((await stranger(limited.url).get('/')).status).toBe(200);
  });

  test('every page, errors included, has a strict policy, is not cached and leaks no path', async () => {
    const [{ link }, admin] = [await paidBooking(app), await staff('admin')];
    const expected = {
      '/': 200,
      [link]: 200,
      '/console/keys': 200,
      '/r/unknown': 404,
      '/r/%00': 404,
      '/r/%zz': 400,
      '/console/x': 404,
    };

    for (const [path, status] of Object.entries(expected)) {
      const { headers, ...answer } = await admin.get(path);
      expect(answer.status, path).toBe(status);
      expect(headers.get('content-security-policy')).toMatch(
        /^default-src 'none';script-src 'self';style-src 'self';/,
      );
      expect(headers.get('content-security-policy')).toContain("frame-ancestors 'none'");
      expect([headers.get('referrer-policy'), headers.get('cache-control')]).toEqual([
        'strict-origin',
        'no-store',
      ]);
    }
    expect(app.logs.join()).not.toContain(link.slice('/r/'.length));
  });

  test('a mail scanner that follows every link and form by GET changes nothing, even when signed in', async () => {
    const quiet = await startTestApp({ temporal });
    try {
      const manager = await quiet.newUser('manager');
      const { id: reservationId, link, code } = await paidBooking(quiet);
      const { body } = await quiet.api.post<{ id: string }>('/v1/tickets', {
        subject: 'Refund',
        reservationId,
        refundMinor: 500,
      });
      await quiet.untilTicket(body.id, { execution: { status: 'SUSPENDED' } });
      await quiet.untilDelivered();
      const admin = await visitor(quiet.url).signIn(quiet.api.key);
      const [mail] = (await quiet.sandbox.books({ to: manager.email })).messages;
      const tables = [
        'reservations',
        'tickets',
        'timeline',
        'waits',
        'ledger',
        'sessions',
        'api_keys',
        'lots',
        'allowances',
      ];
      const everything = () =>
        Promise.all(
          tables.map(
            async (table) =>
              (
                await sql`select t::text from ${sql.table(table)} t order by 1`.execute(
                  quiet.service.store.db,
                )
              ).rows,
          ),
        );
      const before = await everything();

      for (const scanner of [visitor(quiet.url), admin]) {
        const paths = new Set([
          ...mail!.body.match(/(?<=http:\/\/[\d.:]+)\/\S+/g)!,
          link,
          `/console/gate?q=${code}`,
        ]);
        for (const path of paths) {
          const { html, location } = await scanner.get(path);
          const targets = [...html.matchAll(/(?:href|action)="(\/[^"]*)"/g)].map(([, target]) =>
            target!.replaceAll('&amp;', '&'),
          );
          for (const target of [...targets, location ?? path]) paths.add(target);
          for (const [, intent] of html.matchAll(/name="intent" value="(\w+)"/g)) {
            const fields = {
              intent: intent!,
              decision: 'approved',
              subjectId: reservationId,
              formToken: scanner.formToken(),
            };
            await scanner.get(`${path.split('?')[0]}?${new URLSearchParams(fields)}`);
          }
        }
        expect([...paths]).toEqual(expect.arrayContaining([`/console/tickets/${body.id}`, `${link}/cancel`]));
      }

      expect(await everything()).toEqual(before);
    } finally {
      await quiet.stop();
    }
  });
});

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
