import { describe, expect, test, vi } from 'vitest';
import { HOUR_MS } from '../../src/domain/clock.js';
import type { Page } from '../../src/domain/page.js';
import type { GateAnswer } from '../../src/domain/reservations/gate-lookup.js';
import { closePaymentLink } from '../../src/domain/payments/links.js';
import { sagaOf } from '../../src/domain/runs.js';
import { SYSTEM, transact } from '../../src/domain/store.js';
import { closeAndSignal, lockOpenWait } from '../../src/domain/waits/waits.js';
import { ProviderOutage, ProviderRejection } from '../../src/providers/failures.js';
import { untilNoted } from '../reservations/harness.js';
import type { TestApp } from '../support/app.js';
import { withDesk, type Desk } from '../support/money.js';
import { SUSPENDED } from '../waits/support.js';

let app: TestApp;
let desk: Desk;
withDesk((...started) => ([app, desk] = started));

const NOW = { startsInMs: 0 };
const lookUp = async (typed: string) =>
  (await app.api.get<Page<GateAnswer>>(`/v1/gate?q=${encodeURIComponent(typed)}`)).body.data;

test('a plate or code finds the booking however it is typed, the one to act on first', async () => {
  const plate = 'KA01AB1234';
  const cancelled = await desk.bookPaid({ ...NOW, plate });
  await desk.cancel(cancelled.id);
  await desk.bookPaid({ plate });
  const { id, code, spot } = await desk.bookPaid({ ...NOW, plate });

  expect(await lookUp(' ka-01 ab 1234')).toMatchObject([
    { verdict: 'paid', message: `Paid. Let them in to spot ${spot}.`, reservation: { id } },
    { verdict: 'too_early' },
    { verdict: 'cancelled' },
  ]);
  expect(await lookUp(code.toLowerCase())).toMatchObject([{ reservation: { id } }]);
  expect(await lookUp('NOBODY')).toEqual([]);
  expect((await desk.post(cancelled.id, 'check-in')).body.code).toBe('reservation_cancelled');
});

test('checking in twice records one arrival, and a stay that is over admits nobody', async () => {
  const [arrived, absent] = [await desk.bookPaid(NOW), await desk.bookPaid(NOW)];
  await Promise.all([desk.post(arrived.id, 'check-in'), desk.post(arrived.id, 'check-in')]);
  app.advanceClock(3 * HOUR_MS);

  expect((await desk.timeline(arrived.id)).filter(({ type }) => type.endsWith('checked_in'))).toHaveLength(1);
  expect(await lookUp(absent.code)).toMatchObject([{ verdict: 'stay_over' }]);
  expect((await desk.post(absent.id, 'check-in')).body.code).toBe('stay_over');
});

test('cash and UPI pay off what is due, each once, and never more', async () => {
  const { id, code } = await desk.bookUnpaid(NOW);
  const upi = (amountMinor: number) =>
    desk.post(id, 'gate-payments', { method: 'UPI', amountMinor }, { 'Idempotency-Key': 'tap' });

  await Promise.all([upi(500), upi(500), upi(500)]);
  expect(await lookUp(code)).toMatchObject([
    { verdict: 'amount_due', message: expect.stringContaining('10.00') },
  ]);
  expect((await upi(600)).body.code).toBe('idempotency_key_reused');
  expect((await desk.payCash(id, 1001)).body.code).toBe('invalid_request');

  const replies = await Promise.all([desk.payCash(id, 1000), desk.payCash(id, 1000)]);
  expect(replies.map(({ status }) => status).sort()).toEqual([201, 409]);
  expect(await app.reservation(id)).toMatchObject({ status: 'COMPLETED', paidMinor: 1500, dueMinor: 0 });
});

describe('while a card charge is unknown', () => {
  test('cash is taken, and after 25 hours down the charge is found and refunded once', async () => {
    const reservation = await desk.bookUnknown(NOW);
    const { id, code } = reservation;
    expect(await lookUp(code)).toMatchObject([
      { verdict: 'payment_being_checked', message: expect.stringContaining('Let them in') },
    ]);
    await desk.post(id, 'check-in');
    expect((await desk.post(id, 'collect-later')).body.code).toBe('payment_in_progress');
    expect((await desk.payCash(id)).body).toMatchObject({ status: 'COMPLETED', paidMinor: 1500 });

    app.advanceClock(25 * HOUR_MS);
    await app.sandbox.forgetKeys();
    await desk.heal();

    await app.untilReservation(id, { status: 'COMPLETED', paidMinor: 3000, refundedMinor: 1500 });
    const [lost] = await app.sandbox.events({ reservationId: id, type: 'payment_intent.succeeded' });
    await app.sandbox.resendEvent(lost!.id, { copies: 3 });
    await desk.untilQuiet();
    expect(await desk.books(id)).toMatchObject({ charges: [{ amount: 1500 }], refunds: [{ amount: 1500 }] });
    expect((await desk.texts(reservation)).filter((text) => text.includes('refunding'))).toHaveLength(1);
  });

  test('cash is taken, and a charge that never landed is not tried again', async () => {
    desk.failFrom('confirmIntent', { rates: { DOWN: 1 } });
    const id = await app.reserveAsync(NOW);
    await untilNoted(app, id, 'payment.try_failed');
    await desk.payCash(id);
    // A try that began before the cash came may still charge, so the gateway stays down until the saga moves on.
    await expect.poll(() => app.stepsOf(sagaOf({ id }))).toContain('confirmReservation');
    await desk.heal();

    await untilNoted(app, id, 'payment.voided');
    expect((await desk.books(id)).charges).toEqual([]);
    expect(await app.reservation(id)).toMatchObject({ status: 'COMPLETED', paidMinor: 1500 });
  });
});

describe('collecting later', () => {
  const untilLink = async (id: string) =>
    (await app.untilReservation(id, { paymentUrl: expect.any(String) })).paymentUrl!;

  test('sends one link once the gateway is back, and paying it settles the booking', async () => {
    const reservation = await desk.bookUnpaid(NOW);
    const { id } = reservation;
    await app.sandbox.setFaults({ rates: { DOWN: 1 } });
    const { gatewayRequests } = await app.sandbox.counts();
    expect((await desk.post(id, 'collect-later')).status).toBe(202);
    await desk.post(id, 'collect-later');
    await expect
      .poll(async () => (await app.sandbox.counts()).gatewayRequests)
      .toBeGreaterThan(gatewayRequests);
    expect((await app.reservation(id)).paymentUrl).toBeUndefined();

    await desk.heal();
    const link = await untilLink(id);
    await app.sandbox.pay(link);

    await app.untilReservation(id, {
      status: 'COMPLETED',
      paidMinor: 1500,
      execution: { status: 'COMPLETED' },
    });
    await desk.untilQuiet();
    expect((await desk.texts(reservation)).filter((text) => text.includes(link))).toHaveLength(1);
    expect((await desk.books(id)).charges).toMatchObject([{ amount: 1500 }]);
    expect((await desk.post(id, 'collect-later')).body.code).toBe('nothing_due');
  });

  test('replaces the link with one for the rest when part is paid in cash', async () => {
    const { id } = await desk.bookUnpaid(NOW);
    await desk.post(id, 'collect-later');
    const first = await untilLink(id);
    await desk.payCash(id, 500);

    const second = await untilLink(id);
    expect(await app.sandbox.pay(first)).toBe(410);
    await app.sandbox.pay(second);
    await app.untilReservation(id, { status: 'COMPLETED', paidMinor: 1500 });
    expect((await desk.books(id)).charges).toMatchObject([{ amount: 1000 }]);
  });

  test('refunds a link that was paid unnoticed before cash was taken', async () => {
    const { id } = await desk.bookUnpaid(NOW);
    await desk.post(id, 'collect-later');
    const link = await untilLink(id);
    await app.sandbox.setFaults({ rates: { WEBHOOK_LOST: 1 } });
    await app.sandbox.pay(link);
    await desk.payCash(id);

    await app.untilReservation(id, { status: 'COMPLETED', paidMinor: 3000, refundedMinor: 1500 });
    expect(await desk.refunds(id)).toEqual(['1500 succeeded']);
  });

  test('an expired link is followed by another only on request, however late it is closed', async () => {
    const { store } = app.service;
    const { id } = await desk.bookUnpaid();
    const fireTimer = () =>
      transact(store, SYSTEM, async (change) =>
        closeAndSignal(change, (await lockOpenWait(change, id))!, 'TIMED_OUT'),
      );
    await desk.post(id, 'collect-later');
    const { paymentUrl: first } = await app.untilReservation(id, SUSPENDED);

    app.advanceClock(23 * HOUR_MS);
    await desk.post(id, 'collect-later');
    const expired = await fireTimer();
    const { paymentUrl: second } = await app.untilReservation(id, SUSPENDED);
    await transact(store, SYSTEM, (change) => closePaymentLink(change, id, expired.id));

    expect(second).not.toBe(first);
    expect(await app.reservation(id)).toMatchObject({ ...SUSPENDED, paymentUrl: second });
    await fireTimer();
    await app.untilReservation(id, { status: 'PAY_AT_GATE', execution: { status: 'COMPLETED' } });
  });

  test('tells staff when the gateway refuses to make a link', async () => {
    const { id } = await desk.bookUnpaid();
    vi.spyOn(app.service.gateway, 'openCheckout').mockRejectedValue(
      new ProviderRejection('amount_too_small', 'Stripe answered 400'),
    );
    await desk.post(id, 'collect-later');

    expect((await desk.untilItem('link_failed', id)).summary).toContain('amount_too_small');
  });

  test('tells staff when a payment of the wrong amount rules out another link', async () => {
    const { id } = await desk.bookUnpaid();
    await desk.post(id, 'collect-later');
    const link = await untilLink(id);
    const { gateway } = app.service;
    const fetchPayment = gateway.fetchPayment.bind(gateway);
    vi.spyOn(gateway, 'fetchPayment').mockImplementation(async (gatewayId) => ({
      ...(await fetchPayment(gatewayId)),
      amountMinor: 1400,
    }));
    await app.sandbox.pay(link);
    await app.untilReservation(id, { status: 'PAY_AT_GATE', refundedMinor: 1400 });
    await desk.payCash(id, 500);

    expect(await desk.untilItem('link_failed', id)).toMatchObject({ amountMinor: 1000 });
  });

  test('makes another checkout when a replayed key brings back an expired one', async () => {
    const { id } = await desk.bookUnpaid();
    const { gateway } = app.service;
    const openCheckout = gateway.openCheckout.bind(gateway);
    vi.spyOn(gateway, 'openCheckout').mockImplementationOnce(async (order) => {
      await app.sandbox.setFaults({ rates: { WEBHOOK_LOST: 1 } });
      await gateway.voidPayment((await openCheckout(order)).gatewayId);
      throw new ProviderOutage('timeout', 'Stripe did not answer in time');
    });
    await desk.post(id, 'collect-later');
    const link = await untilLink(id);
    await desk.heal();

    await app.sandbox.pay(link);
    await app.untilReservation(id, { status: 'COMPLETED', paidMinor: 1500 });
  });

  test('closes the link when the booking is cancelled', async () => {
    const { id } = await desk.bookUnpaid();
    await desk.post(id, 'collect-later');
    const link = await untilLink(id);
    await desk.cancel(id);

    await untilNoted(app, id, 'payment.voided');
    expect(await app.sandbox.pay(link)).toBe(410);
  });
});
