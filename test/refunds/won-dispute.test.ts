import { expect, test } from 'vitest';
import type { TestApp } from '../support/app.js';
import { withDesk, type Desk } from '../support/money.js';

let app: TestApp;
let desk: Desk;
withDesk((...started) => ([app, desk] = started));

async function approveDuringDispute(disputedMinor: number) {
  const { id, intentId } = await desk.bookPaid();
  const dispute = await app.sandbox.openDispute(intentId, disputedMinor);
  await app.untilReservation(id, { disputedMinor });
  const ticket = await desk.grant(id, 500);
  expect(ticket).toMatchObject({ grantedMinor: 0, shortfallReason: 'disputed' });

  async function win() {
    await app.sandbox.closeDispute(dispute.id, 'won');
    await app.untilReservation(id, { disputedMinor: 0 });
  }
  const raised = {
    kind: 'refund_shortfall',
    ticketId: ticket.id,
    amountMinor: 500,
    summary: expect.stringContaining('now won'),
  };
  return { id, win, raised };
}

test.each([1500, 300])(
  'a refund approved during a dispute over %i reaches a person once the dispute is won, and a new ticket pays it',
  async (disputedMinor) => {
    const { id, win, raised } = await approveDuringDispute(disputedMinor);

    await win();

    expect(await desk.itemsAbout(id)).toMatchObject([raised]);
    await desk.grant(id, 500);
    await expect.poll(() => desk.refunds(id)).toEqual(['500 succeeded']);
  },
);

test('it is raised again even if staff settled its item while the dispute was open', async () => {
  const { id, win, raised } = await approveDuringDispute(300);
  await desk.act(await desk.untilItem('refund_shortfall', id), 'settle', 'Waiting for the bank');

  await win();

  expect(await desk.itemsAbout(id)).toMatchObject([raised]);
});

test('nobody is troubled if the win returns the whole payment anyway', async () => {
  const { id, win } = await approveDuringDispute(1500);
  await desk.cancel(id);

  await win();

  await expect.poll(() => desk.refunds(id)).toEqual(['1500 succeeded']);
  expect(await desk.itemsAbout(id)).toEqual([]);
});
