import { MockActivityEnvironment } from '@temporalio/testing';
import { describe, expect, test } from 'vitest';
import { refundActivities } from '../../activities/payments/refunds.js';
import { DAY_MS } from '../../src/domain/clock.js';
import { untilNoted } from '../reservations/harness.js';
import type { TestApp } from '../support/app.js';
import { withDesk, type Desk } from '../support/money.js';
import { bookRefunded } from './harness.js';

let app: TestApp;
let desk: Desk;
withDesk((...started) => ([app, desk] = started));

describe('a refund is paid once', () => {
  test('when it goes through, times out, the worker restarts and the gateway forgets the key', async () => {
    const { id } = await desk.bookPaid({ hours: 4 });
    desk.failFrom('createRefund', { next: ['REFUND_THEN_TIMEOUT'], rates: { DOWN: 1, WEBHOOK_LOST: 1 } });
    await desk.grant(id, 500);
    await expect.poll(() => desk.refunds(id)).toEqual(['500 succeeded']);

    await app.restart();
    await app.sandbox.forgetKeys();
    expect(await app.reservation(id)).toMatchObject({ refundedMinor: 0, refundingMinor: 500 });
    await desk.heal();

    await app.untilReservation(id, { refundedMinor: 500, refundingMinor: 0, costMinor: 1500 });
    expect(await desk.refunds(id)).toEqual(['500 succeeded']);
  });

  test('when it stays pending for days and staff press retry', async () => {
    const { id } = await desk.bookPaid();
    await app.sandbox.setFaults({ pendingRefunds: true });
    await desk.grant(id, 500);
    await untilNoted(app, id, 'refund.pending');
    await app.sweep();
    expect(await desk.itemsAbout(id)).toEqual([]);

    app.advanceClock(3 * DAY_MS);
    await app.sandbox.forgetKeys();
    await app.sweep();
    const item = await desk.untilItem('refund_overdue', id);
    expect(item.summary).toContain('still pending');
    await Promise.all([desk.act(item, 'retry'), desk.act(item, 'retry')]);
    await desk.untilQuiet();
    expect(await desk.refunds(id)).toEqual(['500 pending']);
    expect(await app.reservation(id)).toMatchObject({ refundedMinor: 0, refundingMinor: 500 });

    await app.sandbox.setFaults({ rates: { WEBHOOK_LOST: 1 } });
    await desk.setLastRefund(id, 'succeeded');
    await desk.act(item, 'recheck');
    await app.untilReservation(id, { refundedMinor: 500, refundingMinor: 0 });
    expect(await desk.itemsAbout(id)).toEqual([]);
  });

  test('when the gateway pays it and then stores a 500 under its key', async () => {
    const { id } = await desk.bookPaid();
    await app.sandbox.setFaults({
      next: ['STORED_500'],
      stored500MovesMoney: true,
      rates: { WEBHOOK_LOST: 1 },
    });
    await desk.grant(id, 500);

    await app.untilReservation(id, { refundedMinor: 500 });
    expect(await desk.refunds(id)).toEqual(['500 succeeded']);
  });

  test('when a stored 500 blocks a refund too large to be made twice, with no help from a person', async () => {
    const { id } = await desk.bookPaid();
    await app.sandbox.failNext('STORED_500');
    await desk.cancel(id);

    await app.untilReservation(id, { refundedMinor: 1500 });
    expect(await desk.refunds(id)).toEqual(['1500 succeeded']);
  });

  test('when a stored 500 blocks a small refund, which waits for a person to retry it', async () => {
    const { id } = await desk.bookPaid();
    await app.sandbox.failNext('STORED_500');
    await desk.grant(id, 500);

    const item = await desk.untilItem('refund_unclear', id);
    await desk.act(item, 'recheck');
    await desk.untilQuiet();
    expect(await desk.refunds(id)).toEqual([]);

    await desk.act(item, 'retry');
    await app.untilReservation(id, { refundedMinor: 500 });
    expect(await desk.refunds(id)).toEqual(['500 succeeded']);
    expect(await desk.itemsAbout(id)).toEqual([]);
  });
});

describe("a refund made in the gateway's dashboard", () => {
  test('counts beside the echo of ours, and a cancellation returns only the rest', async () => {
    const { id, intentId } = await desk.bookPaid({ hours: 4 });
    await desk.grant(id, 500);
    await app.untilReservation(id, { refundedMinor: 500 });
    await app.sandbox.refundInDashboard(intentId, 300);
    await desk.untilQuiet();
    expect(await app.reservation(id)).toMatchObject({ refundedMinor: 800, dueMinor: 0 });

    await desk.cancel(id);
    await app.untilReservation(id, { refundedMinor: 2000, refundingMinor: 0 });
    expect(await desk.refunds(id)).toEqual(['500 succeeded', '300 succeeded', '1200 succeeded']);
    expect(await desk.itemsAbout(id)).toEqual([]);
  });

  test('is found before we send ours, even if its webhook was lost', async () => {
    const { id, intentId } = await desk.bookPaid();
    await app.sandbox.setFaults({ rates: { WEBHOOK_LOST: 1 } });
    await app.sandbox.refundInDashboard(intentId, 300);
    await desk.cancel(id);

    await app.untilReservation(id, { refundedMinor: 1500, refundingMinor: 0 });
    expect(await desk.refunds(id)).toEqual(['300 succeeded', '1200 succeeded']);
  });

  test('makes good a refund of ours that failed, even if we hear of both at once', async () => {
    const { id, intentId } = await desk.bookPaid();
    await desk.grant(id, 500);
    await app.untilReservation(id, { refundedMinor: 500 });
    await desk.untilQuiet();
    await app.sandbox.setFaults({ rates: { WEBHOOK_LOST: 1 } });
    await desk.setLastRefund(id, 'failed');
    await desk.heal();
    await app.sandbox.refundInDashboard(intentId, 500);
    await desk.untilQuiet();

    expect(await app.reservation(id)).toMatchObject({
      costMinor: 1000,
      refundedMinor: 500,
      refundingMinor: 0,
    });
    expect(await desk.itemsAbout(id)).toEqual([]);
  });

  test('is raised if the same money had been repaid by hand', async () => {
    const { id, intentId } = await bookRefunded(app, desk);
    await desk.setLastRefund(id, 'failed');
    await desk.act(await desk.untilItem('refund_failed', id), 'settle', 'Bank transfer');
    await app.sandbox.refundInDashboard(intentId);

    expect(await desk.untilItem('unmatched_money', id)).toMatchObject({ amountMinor: 1500 });
  });
});

describe('a refund that fails three days after it succeeded', () => {
  async function failRefund() {
    const reservation = await bookRefunded(app, desk);
    app.advanceClock(3 * DAY_MS);
    await desk.setLastRefund(reservation.id, 'failed');
    return { ...reservation, item: await desk.untilItem('refund_failed', reservation.id) };
  }

  test('reopens the debt, corrects what the driver was told, and can be repaid by hand', async () => {
    const { id, driver, item } = await failRefund();
    await desk.untilQuiet();
    expect(item.amountMinor).toBe(1500);
    expect(await app.reservation(id)).toMatchObject({ refundedMinor: 0, refundingMinor: 1500 });
    expect((await desk.texts({ driver })).filter((text) => text.startsWith('Correction'))).toHaveLength(1);

    expect((await desk.act(item, 'settle', 'Bank transfer 4711')).body.status).toBe('resolved');
    expect((await desk.act(item, 'retry')).body.code).toBe('action_not_available');
    expect(await app.reservation(id)).toMatchObject({ refundedMinor: 1500, refundingMinor: 0 });
    expect(await desk.refunds(id)).toEqual(['1500 failed']);
  });

  test('goes through the gateway once more, however many press retry', async () => {
    const { id, item } = await failRefund();
    const replies = await Promise.all([1, 2, 3].map(() => desk.act(item, 'retry')));

    expect(replies.map(({ status }) => status).sort()).toEqual([200, 409, 409]);
    await app.untilReservation(id, { refundedMinor: 1500, refundingMinor: 0 });
    expect(await desk.refunds(id)).toEqual(['1500 failed', '1500 succeeded']);
  });

  test('shows the smaller debt once part of it is refunded in the dashboard', async () => {
    const { id, intentId, item } = await failRefund();
    await app.sandbox.refundInDashboard(intentId, 400);

    await expect.poll(() => desk.itemsAbout(id)).toMatchObject([{ id: item.id, amountMinor: 1100 }]);
  });
});

describe('disputed money', () => {
  test('is not paid out by a ticket that was waiting, and the manager sees why', async () => {
    const { id, intentId } = await desk.bookPaid();
    const ticketId = await desk.openTicket(id, 500);
    await app.sandbox.openDispute(intentId);
    await app.untilReservation(id, { disputedMinor: 1500, dueMinor: 0 });
    expect(await desk.manager.ticket(ticketId)).toMatchObject({ shortfallReason: 'disputed' });

    expect(await desk.approve(ticketId)).toMatchObject({ grantedMinor: 0, shortfallReason: 'disputed' });
    expect(await app.reservation(id)).toMatchObject({ refundedMinor: 0, refundingMinor: 0 });
    expect(await desk.refunds(id)).toEqual([]);
    expect((await desk.act(await desk.untilItem('dispute', id), 'settle', 'Not contested')).status).toBe(200);
  });

  test('is not owed by hand when the lost news of it is why the gateway refuses; a win refunds it', async () => {
    const { id, intentId } = await desk.bookPaid();
    await app.sandbox.setFaults({ rates: { WEBHOOK_LOST: 1 } });
    const dispute = await app.sandbox.openDispute(intentId);
    await desk.cancel(id);
    await app.untilReservation(id, { disputedMinor: 1500, refundingMinor: 0 });
    expect(await desk.itemsAbout(id)).toMatchObject([{ kind: 'dispute' }]);

    await app.sandbox.closeDispute(dispute.id, 'won');
    await desk.act(await desk.untilItem('dispute', id), 'recheck');
    await app.untilReservation(id, { disputedMinor: 0, refundedMinor: 1500 });
    expect(await desk.refunds(id)).toEqual(['1500 succeeded']);
    expect(await desk.itemsAbout(id)).toEqual([]);
  });

  test("is not owed by hand when only the refund workflow's own look finds the failure", async () => {
    const { id, intentId } = await desk.bookPaid();
    await desk.untilQuiet();
    await app.sandbox.setFaults({ pendingRefunds: true, rates: { WEBHOOK_LOST: 1 } });
    await desk.cancel(id);
    await untilNoted(app, id, 'refund.pending');
    expect(await desk.refunds(id)).toEqual(['1500 pending']);
    await app.sandbox.openDispute(intentId);
    await desk.setLastRefund(id, 'failed');

    const { refundId } = (await desk.books(id)).refunds[0]!;
    await new MockActivityEnvironment().run(refundActivities(app.service).payRefund, refundId!);

    expect(await app.reservation(id)).toMatchObject({ disputedMinor: 1500, refundingMinor: 0 });
    expect(await desk.itemsAbout(id)).toMatchObject([{ kind: 'dispute' }]);
  });

  test('is not owed again when it fails a pending refund, and a loss is recorded once', async () => {
    const { id, intentId } = await desk.bookPaid();
    await app.sandbox.setFaults({ pendingRefunds: true });
    await desk.cancel(id);
    await untilNoted(app, id, 'refund.pending');
    expect(await desk.refunds(id)).toEqual(['1500 pending']);
    const dispute = await app.sandbox.openDispute(intentId);
    await desk.setLastRefund(id, 'failed');
    await app.sandbox.closeDispute(dispute.id, 'lost');
    const [closed] = await app.sandbox.events({ reservationId: id, type: 'charge.dispute.closed' });
    await app.sandbox.resendEvent(closed!.id, { newId: true });
    await desk.untilQuiet();

    expect(await app.reservation(id)).toMatchObject({
      disputedMinor: 1500,
      refundedMinor: 0,
      refundingMinor: 0,
    });
    expect((await desk.timeline(id)).filter(({ type }) => type === 'dispute.closed')).toMatchObject([
      { data: { outcome: 'lost' } },
    ]);
    expect(await desk.itemsAbout(id)).toEqual([]);
  });
});

test('a refund approved while the charge is unknown waits for it, and is then paid', async () => {
  const { id } = await desk.bookUnknown();
  const ticketId = await desk.openTicket(id, 500);
  await desk.manager.api.post(`/v1/tickets/${ticketId}/decisions`, { decision: 'approved' });
  const steps = () => app.stepsOf({ workflow: 'ticketApproval', id: ticketId });
  await expect.poll(() => steps().filter((name) => name === 'actOnDecision').length).toBeGreaterThan(1);
  expect(steps()).not.toContain('confirmToCustomer');

  await desk.heal();

  await app.untilTicket(ticketId, { grantedMinor: 500, execution: { status: 'COMPLETED' } });
  await expect.poll(() => desk.refunds(id)).toEqual(['500 succeeded']);
});

test('a refund approved on a part-paid booking reaches a person, and the driver is told so', async () => {
  const reservation = await desk.bookUnpaid();
  await desk.payCash(reservation.id, 500);
  await desk.grant(reservation.id, 300);

  expect(await desk.itemsAbout(reservation.id)).toMatchObject([
    { kind: 'refund_shortfall', amountMinor: 300 },
  ]);
  await expect
    .poll(() => desk.texts(reservation))
    .toContainEqual(expect.stringContaining('staff will follow up'));
});
