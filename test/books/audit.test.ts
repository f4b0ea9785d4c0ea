import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { expect, test, vi } from 'vitest';
import { audit } from '../../activities/audit.js';
import { DAY_MS, HOUR_MS } from '../../src/domain/clock.js';
import { appendToLedger } from '../../src/domain/payments/ledger.js';
import { onceADay } from '../../src/domain/schedules.js';
import { SYSTEM, transact } from '../../src/domain/store.js';
import { bookRefunded } from '../refunds/harness.js';
import type { TestApp } from '../support/app.js';
import { withDesk, type Desk } from '../support/money.js';

let app: TestApp;
let desk: Desk;
withDesk((...started) => ([app, desk] = started));

async function runCommand() {
  const command = spawn(process.execPath, ['dist/src/app/cli.js', 'audit'], { env: app.environment });
  const [output, errors, [exitCode]] = await Promise.all([
    text(command.stdout),
    text(command.stderr),
    once(command, 'exit'),
  ]);
  return { output: output + errors, exitCode };
}

const itemsNaming = async (reference: string) =>
  (await app.attention()).filter(
    ({ kind, summary }) => kind === 'audit_difference' && summary.includes(reference),
  );

// The differences that later tests plant stay in the books, so the tests of clean books come first.
test('`holdfast audit` says that the books agree when they do', async () => {
  const { id } = await desk.bookPaid();
  await desk.grant(id, 500);
  await app.untilReservation(id, { refundedMinor: 500 });

  expect(await runCommand()).toEqual({
    output: expect.stringMatching(/Checked 1 charges and 1 refunds[^]*The books agree/),
    exitCode: 0,
  });
});

test('mends what lost webhooks hid: a payment, a dashboard refund and a failed refund', async () => {
  const [refunded, failed] = [await desk.bookPaid(), await bookRefunded(app, desk)];
  const paid = await app.reserveAsync({ payment: { method: 'checkout' } });
  const { paymentUrl } = await app.untilReservation(paid, { execution: { status: 'SUSPENDED' } });
  await desk.untilQuiet();
  await app.sandbox.setFaults({ rates: { WEBHOOK_LOST: 1 } });
  await app.sandbox.pay(paymentUrl!);
  await app.sandbox.refundInDashboard(refunded.intentId, 300);
  await desk.setLastRefund(failed.id, 'failed');

  expect(await audit(app.service)).toMatchObject({ mended: 3, differences: 0 });
  await app.untilReservation(paid, { status: 'COMPLETED' });
  expect(await app.reservation(refunded.id)).toMatchObject({ refundedMinor: 300 });
  expect(await desk.itemsAbout(failed.id)).toMatchObject([{ kind: 'refund_failed' }]);
});

test('mends a dispute whose opening and ending were both unannounced', async () => {
  const { id, intentId } = await desk.bookPaid();
  await desk.untilQuiet();
  await app.sandbox.setFaults({ rates: { WEBHOOK_LOST: 1 } });
  const dispute = await app.sandbox.openDispute(intentId);
  expect(await audit(app.service)).toMatchObject({ mended: 1, differences: 0 });
  expect(await app.reservation(id)).toMatchObject({ disputedMinor: 1500 });

  await app.sandbox.closeDispute(dispute.id, 'won');
  expect(await audit(app.service)).toMatchObject({ mended: 1, differences: 0 });
  expect(await app.reservation(id)).toMatchObject({ disputedMinor: 0 });
});

test('an audit that cannot finish is an item until one does', async () => {
  await app.sandbox.setFaults({ rates: { DOWN: 1 } });
  await expect(audit(app.service)).rejects.toThrow();
  expect(await itemsNaming('could not finish')).toHaveLength(1);

  await desk.heal();
  await audit(app.service);
  expect(await itemsNaming('could not finish')).toEqual([]);
});

test('finds a second charge for a reservation, raises it once, and leaves it settled', async () => {
  const { id } = await desk.bookPaid();
  await app.sandbox.setFaults({ rates: { WEBHOOK_LOST: 1 } });
  const { intentId } = await app.sandbox.plantCharge({ amount: 1500, currency: 'eur', reservationId: id });

  expect(await runCommand()).toEqual({ output: expect.stringContaining(intentId), exitCode: 1 });
  await audit(app.service);
  const items = await itemsNaming(intentId);
  expect(items).toMatchObject([{ reservationId: id, amountMinor: 1500, currency: 'EUR' }]);
  expect((await desk.act(items[0]!, 'recheck')).body.status).toBe('open');

  await desk.act(items[0]!, 'settle', 'Refunded in the dashboard');
  await audit(app.service);
  expect(await itemsNaming(intentId)).toEqual([]);
});

test('finds a payment in our books that the gateway does not have', async () => {
  const { id: reservationId } = await desk.bookUnpaid();
  const entry = { id: 'ghost', paymentId: 'ghost', reservationId, amountMinor: 1500, currency: 'EUR' };
  await transact(app.service.store, SYSTEM, (change) =>
    appendToLedger(change, { ...entry, kind: 'payment', method: 'gateway', reference: 'pi_ghost' }),
  );

  await audit(app.service);
  expect(await itemsNaming('pi_ghost')).toMatchObject([{ reservationId, amountMinor: 1500 }]);
});

test('finds every stray charge over several pages, while new charges push them down the list', async () => {
  await app.sandbox.setFaults({ rates: { WEBHOOK_LOST: 1 } });
  const plant = () => app.sandbox.plantCharge({ amount: 700, currency: 'eur' });
  const strays = await Promise.all(Array.from({ length: 120 }, plant));
  const { gateway } = app.service;
  const readPage = gateway.chargesPage.bind(gateway);
  const pages = vi
    .spyOn(gateway, 'chargesPage')
    .mockImplementation((query) => readPage(query).finally(plant));

  const found: string[] = [];
  const report = await audit(app.service, { onDifference: ({ reference }) => found.push(reference) });

  expect(found).toEqual(expect.arrayContaining(strays.map(({ intentId }) => intentId)));
  expect(report.mended).toBe(0);
  expect(pages).toHaveBeenCalledTimes(2);
});

test('a daily job runs in one process a day, and again within the hour if it fails', async () => {
  const job = vi.fn<() => Promise<void>>().mockRejectedValueOnce(new Error('down')).mockResolvedValue();
  async function runsAfter(durationMs: number) {
    app.advanceClock(durationMs);
    await Promise.allSettled([1, 2].map(() => onceADay(app.service.store, 'job', job)));
    return job.mock.calls.length;
  }

  expect(await runsAfter(0)).toBe(0);
  expect(await runsAfter(HOUR_MS)).toBe(1);
  expect(await runsAfter(HOUR_MS)).toBe(2);
  expect(await runsAfter(DAY_MS - HOUR_MS)).toBe(2);
  expect(await runsAfter(HOUR_MS)).toBe(3);
});
