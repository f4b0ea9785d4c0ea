import { afterEach, beforeAll, expect, test, vi } from 'vitest';
import { MINUTE_MS, SECOND_MS } from '../../src/domain/clock.js';
import { findLiveAttempt, recordAttemptResult } from '../../src/domain/payments/attempts.js';
import { sagaOf } from '../../src/domain/runs.js';
import { GATEWAY, transact } from '../../src/domain/store.js';
import { ProviderOutage } from '../../src/providers/failures.js';
import { app, canSkip, runs, serveWithTimeSkipping, skipTo } from './service.js';
import {
  attentionAbout,
  bookAndSuspend,
  CHECKOUT,
  deadlineOf,
  EXPIRED,
  EXTERNAL,
  messagesTo,
  moneyOf,
  stepStatuses,
  THREE_D_SECURE,
  untilQuiet,
} from './support.js';

const WAIT_MS = canSkip ? 15 * MINUTE_MS : 15 * SECOND_MS;
const atMinute = (minute: number) => (minute / 15) * WAIT_MS;
const NEARLY_DUE_MS = atMinute(canSkip ? 14 : 10);

let stoppedAt: Date | undefined;

serveWithTimeSkipping({ settings: canSkip ? {} : { PAYMENT_WAIT: `${WAIT_MS}ms` } });

beforeAll(() => app.restart({ clock: () => stoppedAt ?? app.clock() }));

afterEach(() => {
  stoppedAt = undefined;
  return app.sandbox.clearFaults();
});

async function book(fields: Record<string, unknown>) {
  const reservation = await bookAndSuspend(app, fields);
  await runs.untilTimer(sagaOf(reservation));
  return reservation;
}

function skipToAge({ createdAt }: { createdAt: Date }, ageMs: number) {
  return skipTo(new Date(createdAt).getTime() + ageMs);
}

test('a payment at 14m59s confirms the booking, and no step before the wait runs again', async () => {
  const waiting = await book(EXTERNAL);
  const { id, driver } = waiting;
  expect(deadlineOf(waiting) - new Date(waiting.createdAt).getTime()).toBe(WAIT_MS);

  await skipToAge(waiting, NEARLY_DUE_MS);
  expect(await app.reservation(id)).toEqual(waiting);
  expect(await messagesTo(app, driver.phone)).toEqual([]);

  // Our clock stands still here, so that a slow machine cannot use up the last second.
  stoppedAt = new Date(deadlineOf(waiting) - SECOND_MS);
  expect((await app.postPayment(id)).body).toEqual({ matched: [id], duplicate: false });

  expect(await runs.resultOf(sagaOf(waiting))).toBe('COMPLETED');
  expect(await app.reservation(id)).toMatchObject({ status: 'COMPLETED', paidMinor: 1500, dueMinor: 0 });
  expect(await messagesTo(app, driver.phone)).toEqual([expect.stringContaining('Parking confirmed')]);
  expect(app.stepsOf(sagaOf(waiting))).toEqual([
    'holdSpot',
    'requestPayment',
    'closeWait',
    'confirmReservation',
  ]);
});

test('at 15 minutes an unpaid checkout is closed, the spot is free and the driver is told', async () => {
  await app.putLot('tiny', { spots: 1 });
  const waiting = await book({ ...CHECKOUT, lotId: 'tiny' });
  expect((await app.reserve({ lotId: 'tiny' })).status).toBe(409);

  await skipToAge(waiting, WAIT_MS);

  const expired = await app.untilReservation(waiting.id, EXPIRED);
  expect(await runs.resultOf(sagaOf(waiting))).toBe('CANCELLED');
  expect(expired.paymentUrl).toBeUndefined();
  expect(stepStatuses(expired)).toMatchObject({ hold: 'COMPENSATED', charge: 'FAILED', confirm: 'SKIPPED' });
  expect(await app.sandbox.pay(waiting.paymentUrl!)).toBe(410);
  expect(await moneyOf(app, waiting.id)).toEqual({ charged: [], refunded: [] });
  expect(await messagesTo(app, waiting.driver.phone)).toEqual([expect.stringContaining('not paid in time')]);
  await app.untilReservation(await app.reserveAsync({ lotId: 'tiny' }), { status: 'COMPLETED' });
});

test('a 3-D Secure challenge that is abandoned or failed expires uncharged at 15 minutes', async () => {
  const [abandoned, failed] = [await book(THREE_D_SECURE), await book(THREE_D_SECURE)];
  await app.sandbox.pay(failed.paymentUrl!, 'decline');

  await skipToAge(failed, WAIT_MS);

  for (const { id, paymentUrl } of [abandoned, failed]) {
    await app.untilReservation(id, EXPIRED);
    expect(await app.sandbox.pay(paymentUrl!)).toBe(410);
    expect(await moneyOf(app, id)).toEqual({ charged: [], refunded: [] });
  }
});

test.each([
  ['checkout', CHECKOUT],
  ['3-D Secure', THREE_D_SECURE],
])('a %s payment at minute 14 is confirmed though its webhook is lost until minute 20', async (_, fields) => {
  const waiting = await book(fields);
  const { id } = waiting;
  await app.sandbox.setFaults({ rates: { WEBHOOK_LOST: 1 } });
  await skipToAge(waiting, NEARLY_DUE_MS);
  expect(await app.sandbox.pay(waiting.paymentUrl!)).toBe(303);
  expect((await app.reservation(id)).status).toBe('PAYMENT_PENDING');

  await skipToAge(waiting, WAIT_MS);
  expect(await runs.resultOf(sagaOf(waiting))).toBe('COMPLETED');

  await skipToAge(waiting, atMinute(20));
  for (const event of await app.sandbox.events({ reservationId: id }))
    await app.sandbox.resendEvent(event.id);
  await untilQuiet(app);

  expect(await messagesTo(app, waiting.driver.phone)).toEqual([expect.stringContaining('Parking confirmed')]);
  expect(await app.reservation(id)).toMatchObject({
    status: 'COMPLETED',
    paidMinor: 1500,
    refundingMinor: 0,
  });
  expect(await moneyOf(app, id)).toEqual({ charged: [1500], refunded: [] });
});

test('an external payment at minute 40 is recorded and repaid, and the booking stays cancelled', async () => {
  const waiting = await book(EXTERNAL);
  const { id } = waiting;
  await skipToAge(waiting, WAIT_MS);
  expect(await runs.resultOf(sagaOf(waiting))).toBe('CANCELLED');
  await skipToAge(waiting, atMinute(40));

  expect((await app.postPayment(id)).body).toEqual({ matched: [], duplicate: false });

  expect(await app.reservation(id)).toMatchObject({ ...EXPIRED, paidMinor: 1500, refundingMinor: 1500 });
  expect(await messagesTo(app, waiting.driver.phone)).toEqual([
    expect.stringContaining('not paid in time'),
    expect.stringMatching(/15\.00.*staff will repay/),
  ]);
  const items = await attentionAbout(app, id);
  expect(items).toMatchObject([{ kind: 'repay_by_hand', amountMinor: 1500, currency: 'EUR' }]);

  const settled = await app.api.post(`/v1/attention/${items[0]!.id}/actions`, {
    action: 'settle',
    reason: 'Sent back by bank transfer',
  });
  expect(settled.status).toBe(200);
  expect(await app.reservation(id)).toMatchObject({ ...EXPIRED, refundedMinor: 1500, refundingMinor: 0 });
});

test('an abandoned checkout expires even if the webhook of its void arrives and the answer does not', async () => {
  const waiting = await book(CHECKOUT);
  const { gateway, store } = app.service;
  const attempt = (await findLiveAttempt(store.db, waiting.id))!;
  const voidPayment = gateway.voidPayment.bind(gateway);
  vi.spyOn(gateway, 'voidPayment').mockImplementationOnce(async (gatewayId) => {
    const shown = await voidPayment(gatewayId);
    await transact(store, GATEWAY, (change) =>
      recordAttemptResult(change, attempt, shown, { wakeSaga: true }),
    );
    throw new ProviderOutage('timeout', 'Stripe did not answer in time');
  });

  await skipToAge(waiting, WAIT_MS + SECOND_MS);

  await app.untilReservation(waiting.id, EXPIRED);
});
