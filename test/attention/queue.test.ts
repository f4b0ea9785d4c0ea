import { readFile } from 'node:fs/promises';
import { Client, Connection } from '@temporalio/client';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { mailNewItems } from '../../src/domain/attention/alerts.js';
import { ACTIONS_BY_KIND } from '../../src/domain/attention/kinds.js';
import { HOUR_MS, MINUTE_MS } from '../../src/domain/clock.js';
import { workflowIdOf, type Run } from '../../src/domain/runs.js';
import { SYSTEM, transact } from '../../src/domain/store.js';
import { timeOut } from '../../src/domain/tickets/outcome.js';
import { lockTicket } from '../../src/domain/tickets/ticket.js';
import { untilNoted } from '../reservations/harness.js';
import type { TestApp } from '../support/app.js';
import { withDesk, type Desk } from '../support/money.js';

let app: TestApp;
let desk: Desk;
withDesk((...started) => ([app, desk] = started));

async function terminate(...runs: Run[]) {
  await app.untilDelivered();
  const connection = await Connection.connect({ address: app.config.TEMPORAL_ADDRESS });
  onTestFinished(() => connection.close());
  const client = new Client({ connection });
  for (const run of runs) await client.workflow.getHandle(workflowIdOf(run)).terminate();
}

async function sweepUntil(done: () => Promise<unknown>) {
  // Temporal's list lags behind a termination.
  await vi.waitFor(() => app.sweep().then(done), { timeout: 60_000, interval: 500 });
}

test('the sweep restarts every kind of run that was terminated, and each carries on', async () => {
  const [ticketed, cancelled, linked] = [
    await desk.bookPaid(),
    await desk.bookPaid(),
    await desk.bookUnpaid(),
  ];
  const ticketId = await desk.openTicket(ticketed.id, 500);
  const checkout = await app.reserveAsync({ payment: { method: 'checkout' } });
  const abandoned = await app.reserveAsync({ payment: { method: 'checkout' } });
  const { paymentUrl } = await app.untilReservation(checkout, { execution: { status: 'SUSPENDED' } });
  await app.untilReservation(abandoned, { execution: { status: 'SUSPENDED' } });
  await desk.untilQuiet();

  await app.sandbox.setFaults({ rates: { DOWN: 1 } });
  await desk.cancel(abandoned);
  await app.untilReservation(abandoned, { execution: { status: 'FAILED' } });
  await desk.grant(cancelled.id, 500);
  const ordered = (await desk.timeline(cancelled.id)).find(({ type }) => type === 'refund.ordered')!;
  await desk.post(linked.id, 'collect-later');
  await app.restart({ role: 'api' });
  await desk.post(cancelled.id, 'cancel', undefined, { Prefer: 'respond-async' });
  await terminate(
    { workflow: 'reserveAndPrepay', id: checkout },
    { workflow: 'ticketApproval', id: ticketId },
    { workflow: 'cancelReservation', id: cancelled.id },
    { workflow: 'refund', id: String(ordered.data.refundId) },
    { workflow: 'voidPayment', id: `${abandoned}.1` },
    { workflow: 'collectByLink', id: linked.id },
  );
  await desk.heal();
  await app.restart();
  await app.sandbox.pay(paymentUrl!);
  await desk.manager.api.post(`/v1/tickets/${ticketId}/decisions`, { decision: 'approved' });

  await sweepUntil(async () => {
    expect(await app.reservation(checkout)).toMatchObject({ status: 'COMPLETED' });
    expect(await app.reservation(ticketed.id)).toMatchObject({ refundedMinor: 500 });
    expect(await app.reservation(cancelled.id)).toMatchObject({ refundedMinor: 1500 });
    expect(await app.reservation(linked.id)).toHaveProperty('paymentUrl');
    expect(await desk.timeline(abandoned)).toContainEqual(
      expect.objectContaining({ type: 'payment.voided' }),
    );
  });
  expect((await desk.books(checkout)).charges).toHaveLength(1);
  expect((await desk.refunds(cancelled.id)).sort()).toEqual(['1000 succeeded', '500 succeeded']);
});

// The items about refunds and disputes are in test/refunds, and the audit's in test/books.
describe('an item is raised, and its actions work', () => {
  test('overdue: retry starts the run again', async () => {
    const id = await app.reserveAsync({ payment: { method: 'external' } });
    await app.untilReservation(id, { execution: { status: 'SUSPENDED' } });
    await terminate({ workflow: 'reserveAndPrepay', id });
    await app.postPayment(id);
    app.advanceClock(30 * MINUTE_MS);
    vi.spyOn(app.service.engine, 'listOpenWorkflowIds').mockRejectedValueOnce(new Error('Temporal is down'));
    await expect(app.sweep()).rejects.toThrow('Temporal is down');

    await desk.act(await desk.untilItem('overdue', id), 'retry');
    await app.untilReservation(id, { status: 'COMPLETED' });
    await app.sweep();
    expect(await desk.itemsAbout(id)).toEqual([]);
  });

  test('payment_unknown: recheck asks the gateway, and nobody can settle it by guessing', async () => {
    const { id } = await desk.bookUnknown();
    app.advanceClock(30 * MINUTE_MS);
    await app.sweep();
    const item = await desk.untilItem('payment_unknown', id);
    expect((await desk.act(item, 'settle', 'Probably failed')).body.code).toBe('action_not_available');

    await app.restart({ role: 'api' });
    await desk.heal();
    await desk.act(item, 'recheck');
    await app.untilReservation(id, { paidMinor: 1500 });
    await app.restart();
    await app.untilReservation(id, { status: 'COMPLETED' });
    await app.sweep();
    expect(await desk.itemsAbout(id)).toEqual([]);
  });

  test('amount_due: it follows part payments, retry sends a link, and settle writes off the rest', async () => {
    const { id } = await desk.bookUnpaid({ startsInMs: 0 });
    app.advanceClock(3 * HOUR_MS);
    await app.sweep();
    const item = await desk.untilItem('amount_due', id);
    await desk.payCash(id, 500);
    await app.sweep();
    expect(await desk.itemsAbout(id)).toMatchObject([{ id: item.id, amountMinor: 1000 }]);

    await desk.act(item, 'retry');
    const { paymentUrl } = await app.untilReservation(id, { paymentUrl: expect.any(String) });
    await desk.act(item, 'settle', 'Goodwill');

    expect(await app.reservation(id)).toMatchObject({ status: 'COMPLETED', costMinor: 500, dueMinor: 0 });
    await untilNoted(app, id, 'payment.voided');
    expect(await app.sandbox.pay(paymentUrl!)).toBe(410);
    expect(await desk.timeline(id)).toContainEqual(
      expect.objectContaining({ data: { kind: 'amount_due', action: 'settle', reason: 'Goodwill' } }),
    );
  });

  test('unmatched_money: settle records who did, and why', async () => {
    const finance = await app.newUser('finance');
    await app.postPayment('no-such-reservation', { transactionId: 'UPI-1' });
    const { id, amountMinor } = await desk.untilItem('unmatched_money');
    const { body } = await finance.api.post(`/v1/attention/${id}/actions`, {
      action: 'settle',
      reason: 'Sent back',
    });

    expect(amountMinor).toBe(1500);
    expect(body).toMatchObject({ status: 'resolved', resolvedBy: finance.name, resolution: 'Sent back' });
    expect((await app.api.get('/v1/attention?status=resolved&kind=unmatched_money')).body).toMatchObject({
      data: [{ id }],
    });
  });

  test('message_parked: resend delivers it once, and settle drops it', async () => {
    const phones = ['+447700900998', '+447700900999'];
    await app.sandbox.setFaults({ refusedRecipients: phones });
    const [resent, dropped] = await Promise.all(phones.map((phone) => desk.bookPaid({ driver: { phone } })));
    const first = await desk.untilItem('message_parked', resent!.id);
    const second = await desk.untilItem('message_parked', dropped!.id);
    await desk.heal();
    await Promise.all([
      desk.act(first, 'resend'),
      desk.act(first, 'resend'),
      desk.act(second, 'settle', 'Phoned'),
    ]);
    await desk.untilQuiet();

    expect(await desk.texts(resent!)).toEqual([expect.stringContaining('Parking confirmed')]);
    expect(await desk.texts(dropped!)).toEqual([]);
    expect(await desk.itemsAbout(dropped!.id)).toEqual([]);
  });

  test('outbox_backlog: retry ends the backoff', async () => {
    await app.sandbox.setFaults({ rates: { NOTIFICATION_FAILURE: 1 } });
    const reservation = await desk.bookPaid();
    app.advanceClock(10 * MINUTE_MS);
    const failed = app.service.store.db
      .updateTable('outbox')
      .set({ availableAt: new Date('2999-01-01') })
      .where('subjectId', '=', reservation.id)
      .where('channel', '=', 'sms')
      .where('lastError', 'is not', null);
    await expect.poll(async () => (await failed.executeTakeFirst()).numUpdatedRows).toBe(1n);
    await desk.heal();
    await app.sweep();

    await desk.act(
      (await app.attention()).find(({ summary }) => summary.includes('sms channel'))!,
      'retry',
    );
    await app.untilDelivered();
    expect(await desk.texts(reservation)).toHaveLength(1);
    await app.sweep();
    expect((await app.attention()).map(({ kind }) => kind)).not.toContain('outbox_backlog');
  });

  test('no_approver and ticket_expired: settle closes them and pays nothing', async () => {
    const { id } = await desk.bookPaid();
    const request = { subject: 'Refund please', reservationId: id, refundMinor: 500 };
    // The only manager opens it, and so cannot decide it.
    const ticketId = (await desk.manager.api.post<{ id: string }>('/v1/tickets', request)).body.id;
    await desk.act(await desk.untilItem('no_approver', ticketId), 'settle', 'Told an admin');
    await transact(app.service.store, SYSTEM, async (change) =>
      timeOut(change, await timeOut(change, await lockTicket(change, ticketId))),
    );
    await desk.act(await desk.untilItem('ticket_expired', ticketId), 'settle', 'The driver withdrew it');

    expect(await desk.itemsAbout(ticketId)).toEqual([]);
    expect(await app.reservation(id)).toMatchObject({ costMinor: 1500, refundingMinor: 0 });
  });
});

test('new items are mailed once, as one digest', async () => {
  async function alerts() {
    await Promise.all([1, 2].map(() => transact(app.service.store, SYSTEM, mailNewItems)));
    await app.untilDelivered();
    return (await app.sandbox.books({ to: app.config.ALERT_EMAIL! })).messages;
  }
  const earlier = await alerts();
  for (const transactionId of ['UPI-2', 'UPI-3']) await app.postPayment('nobody', { transactionId });

  const digests = (await alerts()).slice(earlier.length);
  expect(digests).toMatchObject([{ subject: 'Holdfast: 2 new items need attention' }]);
  expect(digests[0]!.body.match(/UPI-\d/g)?.sort()).toEqual(['UPI-2', 'UPI-3']);
});

test('the runbook has one entry for each kind of item, which explains each of its actions', async () => {
  const entries = (await readFile('docs/runbook.md', 'utf8')).split(/^### /m).slice(1);
  const explained = entries.map((entry) => [
    /^`(\w+)`/.exec(entry)?.[1],
    [...entry.matchAll(/^- \*\*(\w+)\*\*/gm)].map(([, action]) => action),
  ]);

  expect(Object.fromEntries(explained)).toEqual(ACTIONS_BY_KIND);
});
