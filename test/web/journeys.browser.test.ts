import { afterAll, afterEach, beforeAll, expect, test, vi } from 'vitest';
import { HOUR_MS, MINUTE_MS } from '../../src/domain/clock.js';
import { query } from '../support/engines.js';
import { app, serveOnDevServer } from '../waits/service.js';
import { untilQuiet } from '../waits/support.js';
import { fill, follow, inspect, MARKUP, press, see, startBrowser } from './browser.js';
import { paidBooking, setBreaker } from './visitor.js';

vi.setConfig({ testTimeout: 600_000 });

const LOT = { name: 'Harbour Garage', spots: 100, isPublic: true, country: 'GB' };

let browser: Awaited<ReturnType<typeof startBrowser>>;

serveOnDevServer({ settings: { TEMPORAL_UI_URL: 'http://temporal.example', BREAKER_OPEN_FOR: '1h' } });

beforeAll(async () => {
  browser = await startBrowser();
  await app.putLot('main', LOT);
});

afterEach(async () => {
  await app.sandbox.clearFaults();
  await setBreaker(app, 'CLOSED');
  // A late webhook would otherwise meet the next test's outage.
  await untilQuiet(app);
});

afterAll(() => browser.stop());

const nextYear = new Date().getFullYear() + 1;

async function signIn(key: string, url = app.url) {
  const page = await browser.open(`${url}/console/sign-in#key=${encodeURIComponent(key)}`);
  expect(page.url()).not.toContain('#');
  await press(page, 'Sign in');
  await page.getByRole('navigation', { name: 'Console' }).waitFor();
  return page;
}

async function findByPlate(plate: string) {
  const { body } = await app.api.get<{ data: { id: string }[] }>(`/v1/reservations?q=${plate}`);
  return body.data;
}

test('a driver books once with a double click, pays, asks for a refund and cancels', async () => {
  const page = await browser.open(app.url);
  await fill(page, { Arrival: `${nextYear}-05-17T09:00`, Departure: `${nextYear}-05-17T11:30` });
  await see(page, '€15.00');
  await see(page, '100 spots free');
  await inspect(page, 'booking');

  await fill(page, { 'Number plate': MARKUP, 'Mobile number': '07700 900501' });
  await press(page, 'Reserve and pay');
  await see(page, 'Number plate must be 1 to 16 letters and digits.');
  expect(await page.getByLabel('Number plate').inputValue()).toBe(MARKUP);
  await inspect(page, 'booking-refused');
  await fill(page, { 'Number plate': 'hb-42 abc', 'Mobile number': MARKUP });
  await press(page, 'Reserve and pay');
  await see(page, 'Mobile number must be a whole phone number');
  expect(await page.getByLabel('Mobile number').inputValue()).toBe(MARKUP);

  await fill(page, { 'Mobile number': '07700 900501', Email: 'driver@example.com' });
  await page.getByRole('button', { name: 'Reserve and pay' }).dblclick();
  await see(page, 'Your spot is held');
  const link = page.url();
  const timeLeft = () => page.getByRole('timer').innerText();
  const atFirst = await timeLeft();
  expect(atFirst).toMatch(/^1[0-5]:\d\d/);
  await expect.poll(timeLeft).not.toBe(atFirst);
  await inspect(page, 'pass-held');

  const watching = await browser.open(link);
  const toCheckout = page.waitForRequest(/checkout/);
  await follow(page, 'Pay €15.00');
  expect(await (await toCheckout).headerValue('referer')).toBeNull();
  await see(page, 'Sandbox: no real money moves');
  await inspect(page, 'checkout');
  await press(page, 'Pay €15.00');
  await Promise.all([see(page, 'You’re booked'), see(watching, 'You’re booked')]);
  expect(await watching.locator('#announcer').textContent()).toBe('You’re booked');
  await see(page, `17 May ${nextYear}, 09:00 CEST`);
  await inspect(page, 'pass-booked');
  const found = await findByPlate('HB42ABC');
  expect(found).toHaveLength(1);
  const books = () => app.sandbox.books({ reservationId: found[0]!.id, to: '+447700900501' });
  await expect
    .poll(books)
    .toMatchObject({ charges: [{ amount: 1500 }], messages: [{ body: expect.stringContaining(link) }] });

  await follow(page, 'Ask for a refund');
  await fill(page, { Reason: MARKUP, Details: MARKUP, Amount: MARKUP });
  await press(page, 'Send request');
  await see(page, 'Amount in EUR must be a number');
  expect(await page.getByLabel('Details').inputValue()).toBe(MARKUP);
  await inspect(page, 'refund');
  await fill(page, { Amount: '2,50' });
  await press(page, 'Send request');
  await see(page, 'Awaiting approval');
  await see(page, `${MARKUP} €2.50`);

  await follow(page, 'Cancel booking');
  await see(page, 'Refund€15.00');
  await inspect(page, 'cancel');
  await press(page, 'Yes, cancel it');
  await see(page, 'Refunded€15.00');
  await inspect(page, 'pass-cancelled');
  expect((await books()).refunds).toMatchObject([{ amount: 1500, status: 'succeeded' }]);
});

test('with the gateway down a driver accepts pay-at-gate, even without scripts, and the attendant takes the cash', async () => {
  // The form suggests the next two hours, which must not be those of a clock change.
  await app.putLot('main', { ...LOT, timeZone: 'UTC' });
  await app.sandbox.setFaults({ rates: { DOWN: 1 } });
  await setBreaker(app, 'OPEN');
  await inspect(await browser.open(app.url), 'booking-outage');
  const driver = await browser.open(app.url, { javaScriptEnabled: false });
  await see(driver, 'Online payment is down.');
  await fill(driver, { 'Number plate': 'GATE 1', 'Mobile number': '07700 900502' });
  await press(driver, 'Book and pay at the gate');
  await see(driver, 'Please pay €10.00 when you arrive.');

  const page = await signIn((await app.newUser('gate', 'north-gate')).key);
  await inspect(page, 'gate');
  await fill(page, { Plate: MARKUP });
  await page.keyboard.press('Enter');
  await see(page, `Nothing is booked here for “${MARKUP}”.`);
  await inspect(page, 'gate-none');
  await fill(page, { Plate: 'gate-1' });
  await page.keyboard.press('Enter');
  await see(page, 'Collect €10.00');
  await inspect(page, 'gate-due');
  await fill(page, { Amount: MARKUP });
  await press(page, 'Paid in cash');
  await see(page, 'Amount in EUR must be a number');
  await fill(page, { Amount: '10' });
  await page.getByRole('button', { name: 'Paid in cash' }).dblclick();
  await page.getByRole('heading', { name: 'Let in' }).waitFor();
  await see(page, 'The payment is recorded.');
  await inspect(page, 'gate-paid');

  expect(await findByPlate('GATE1')).toMatchObject([
    { status: 'COMPLETED', paidMinor: 1000, checkedInAt: expect.any(String) },
  ]);
});

test('a manager follows the mail through sign-in, approves with a comment, and rejects from the inbox', async () => {
  const manager = await app.newUser('manager', 'duty-manager');
  const { id: reservationId } = await paidBooking(app);
  const open = async (subject: string) =>
    (
      await app.api.post<{ id: string }>('/v1/tickets', {
        subject,
        description: MARKUP,
        reservationId,
        refundMinor: 500,
      })
    ).body.id;
  const [approved, rejected] = [await open('The barrier was stuck'), await open(`Left early ${MARKUP}`)];
  const mailed = async () =>
    (await app.sandbox.books({ to: manager.email })).messages.map(
      ({ body }) => /http\S+\/console\/\S+/.exec(body)?.[0],
    );
  await expect.poll(mailed).toContain(`${app.url}/console/tickets/${approved}`);

  const page = await browser.open(`${app.url}/console/tickets/${approved}`);
  await fill(page, { 'Your key': MARKUP });
  await press(page, 'Sign in');
  await see(page, 'Your key is not known');
  await inspect(page, 'sign-in');
  await fill(page, { 'Your key': manager.key });
  await press(page, 'Sign in');
  await see(page, 'The barrier was stuck');
  await fill(page, { Comment: `Fair ${MARKUP}` });
  await inspect(page, 'ticket');
  await press(page, 'Approve');
  await see(page, 'Approved by duty-manager');
  await see(page, `Fair ${MARKUP}`);
  await see(page, 'Refunded€5.00');

  await follow(page, 'Inbox');
  await see(page, /1 d 23 h left/);
  await inspect(page, 'inbox');
  await follow(page, `Left early ${MARKUP}`);
  await press(page, 'Reject');
  await see(page, 'Rejected by duty-manager');
  expect(await page.locator('#injected').count()).toBe(0);
  expect(await app.ticket(rejected)).toMatchObject({ status: 'REJECTED' });
  expect((await app.sandbox.books({ reservationId })).refunds).toMatchObject([{ amount: 500 }]);
});

test('finance finds a reservation, reads its retries and compensations, and settles what needs a person', async () => {
  await app.sandbox.failNext('FAIL_BEFORE_CHARGE', 'FAIL_BEFORE_CHARGE');
  const { id, code, plate } = await paidBooking(app);
  await app.api.post(`/v1/reservations/${id}/cancel`);
  await app.untilReservation(id, { refundedMinor: 1500 });
  const { refunds } = await app.sandbox.books({ reservationId: id });
  await app.sandbox.setRefundStatus(refunds[0]!.id, 'failed');
  await expect.poll(app.attention).toContainEqual(expect.objectContaining({ kind: 'refund_failed' }));

  const page = await signIn((await app.newUser('finance', 'finance-desk')).key);
  await follow(page, 'Reservations');
  await see(page, code);
  await inspect(page, 'search');
  await fill(page, { Plate: MARKUP });
  await press(page, 'Search');
  await see(page, `Nothing matches “${MARKUP}”`);
  await inspect(page, 'search-empty');
  await fill(page, { Plate: plate! });
  await press(page, 'Search');
  await follow(page, code);
  await see(page, '2 failed calls');
  await see(page, 'Compensation: spot released');
  expect(await page.getByRole('link', { name: 'Open in Temporal' }).getAttribute('href')).toBe(
    `http://temporal.example/namespaces/default/workflows/reserveAndPrepay-${id}`,
  );
  await inspect(page, 'reservation');

  await follow(page, 'See what can be done');
  await page.getByText('Record as repaid').click();
  await fill(page, { Reason: MARKUP });
  await inspect(page, 'attention');
  await press(page, 'Confirm');
  await see(page, 'Nothing needs a person');
  await follow(page, 'Resolved');
  await see(page, `finance-desk: ${MARKUP}`);
  expect(await app.reservation(id)).toMatchObject({ refundedMinor: 1500, refundingMinor: 0 });

  await follow(page, 'Health');
  await see(page, 'Closed');
  await see(page, /Cancelled [1-9]/);
  await inspect(page, 'health');
  await page.goto('/console/keys');
  await see(page, 'Not allowed');
  await inspect(page, 'forbidden');
});

test('an admin adds a lot, and makes and revokes a key', async () => {
  const page = await signIn(app.config.HOLDFAST_ADMIN_KEY!);
  await follow(page, 'Lots');
  await follow(page, 'Add a lot');
  const labels = [
    'Id',
    'Name',
    'Time zone',
    'Country',
    'Currency',
    'Hourly rate',
    'All spots',
    'Closed spots',
  ];
  await fill(page, Object.fromEntries(labels.map((label) => [label, MARKUP])));
  await press(page, 'Save lot');
  await see(page, 'Id must be up to 64 letters');
  await inspect(page, 'lot');
  await fill(page, {
    Id: 'tokyo',
    'Time zone': 'Asia/Tokyo',
    Country: 'jp',
    Currency: 'jpy',
    'Hourly rate': '1200',
  });
  await fill(page, { 'All spots': 'A1..A3\n<b id=injected>', 'Closed spots': 'A2' });
  await press(page, 'Save lot');
  await see(page, '¥1,200 an hour');
  await inspect(page, 'lots');
  await follow(page, MARKUP);
  await page.getByLabel('Offer this lot').check();
  await press(page, 'Save lot');
  await see(page, 'The lot is saved.');
  expect((await app.api.get('/v1/lots/tokyo')).body).toMatchObject({
    name: MARKUP,
    hourlyRateMinor: 1200,
    isPublic: true,
    spots: ['A1', 'A2', 'A3', '<b id=injected>'],
    closedSpots: ['A2'],
  });

  await follow(page, 'Keys');
  await fill(page, { Name: MARKUP, Email: MARKUP });
  await press(page, 'Make key');
  await see(page, 'Email must be an email address.');
  await fill(page, { Email: '' });
  await press(page, 'Make key');
  const holder = await signIn(await page.locator('code').innerText());
  await inspect(page, 'keys');
  await page.getByText('Revoke', { exact: true }).first().click();
  await press(page, 'Yes, revoke it');
  await see(page, 'The key is revoked');
  await holder.reload();
  await see(holder, 'Staff sign-in');

  await follow(page, 'Gate');
  await page.getByLabel('This gate’s lot').selectOption('main');
  await inspect(page, 'gate-lot');
  await press(page, 'Use this lot');
  await see(page, 'Ready for the next car');
  await inspect(page, 'gate-lot-chosen');

  await page.goto('/?lotId=tokyo');
  await see(page, '3 spots free');
  expect(await page.locator('#injected').count()).toBe(0);
});

test('a newcomer kills the gateway in the sandbox panel, and watches the breaker open and recover', async () => {
  const dev = await app.startAnother({ sandboxUrl: app.sandboxServer.url });
  const page = await signIn(app.config.HOLDFAST_ADMIN_KEY!, dev.service.url);
  await follow(page, 'Sandbox');
  await press(page, 'Kill the gateway');
  await page.getByRole('button', { name: 'Kill the gateway', pressed: true }).waitFor();
  await press(page, 'Send 10 bookings');
  await see(page, 'Gateway breakerOpen');
  await see(page, 'at the gate');
  // A booking still under way would make the trial, and close the breaker before it is seen half open.
  const underWay = "select from reservations where status in ('HELD', 'PAYMENT_PENDING')";
  await expect.poll(() => query(app.config.DATABASE_URL, underWay)).toEqual([]);
  await inspect(page, 'sandbox');

  await press(page, 'All healthy');
  await page.getByRole('button', { name: 'All healthy', pressed: true }).waitFor();
  app.advanceClock(HOUR_MS + MINUTE_MS);
  await see(page, 'Gateway breakerHalf open');
  await press(page, 'Send 10 bookings');
  await see(page, 'Gateway breakerClosed');
  await see(page, 'Double charges0');

  const [{ reservationId }] = (await app.sandbox.books()).charges as [{ reservationId: string }];
  await app.sandbox.plantCharge({ amount: 100, currency: 'eur', reservationId });
  await see(page, 'Double charges1');
});
