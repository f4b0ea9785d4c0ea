import { sql } from 'kysely';
import { describe, expect, onTestFinished, test } from 'vitest';
import { SESSION_MS } from '../../src/domain/access/sessions.js';
import { startTestApp, type TestApp } from '../support/app.js';
import { app, lotForm, openTicket, staff, statuses, stranger, temporal, times } from './site.js';
import { bookingForm, paidBooking, visitor, type Visitor } from './visitor.js';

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
