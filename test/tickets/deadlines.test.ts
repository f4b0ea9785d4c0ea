import { beforeAll, beforeEach, expect, test } from 'vitest';
import { HOUR_MS, MINUTE_MS, SECOND_MS } from '../../src/domain/clock.js';
import type { TestApp } from '../support/app.js';
import { app, canSkip, runs, serveWithTimeSkipping, skipTo } from '../waits/service.js';
import {
  approvalOf,
  attentionAbout,
  bookAndPay,
  deadlineOf,
  decide,
  FINISHED,
  messagesTo,
  moneyOf,
  openAndSuspend,
  setPolicy,
  stepStatuses,
  SUSPENDED,
  timelineOf,
} from '../waits/support.js';

const WAIT_MS = canSkip ? 48 * HOUR_MS : 20 * SECOND_MS;
const LAST_MOMENT_MS = canSkip ? MINUTE_MS : 4 * SECOND_MS;

let manager: Awaited<ReturnType<TestApp['newUser']>>;
let finance: typeof manager;
let director: typeof manager;

serveWithTimeSkipping({ settings: canSkip ? {} : { APPROVAL_WAIT: `${WAIT_MS}ms` } });

beforeAll(async () => {
  manager = await app.newUser('manager');
  finance = await app.newUser('finance');
  director = await app.newUser('admin');
});

beforeEach(() => setPolicy(app, {}));

async function open(fields?: object) {
  const ticket = await openAndSuspend(app, fields);
  await runs.untilTimer(approvalOf(ticket));
  return ticket;
}

const ESCALATED = { status: 'ESCALATED', ...SUSPENDED };

test('an approval at 47h59m pays the refund, and only then is the customer told', async () => {
  const { id: reservationId } = await bookAndPay(app);
  const ticket = await open({ subject: 'Charged twice', reservationId, refundMinor: 500 });
  const { id, customer } = ticket;
  expect(deadlineOf(ticket) - new Date(ticket.createdAt).getTime()).toBe(WAIT_MS);
  expect(ticket).toMatchObject({ status: 'AWAITING_APPROVAL', category: 'billing', priority: 'high' });
  expect(await messagesTo(app, manager.email, id)).toEqual([expect.stringMatching(/^Approval needed/)]);

  await skipTo(deadlineOf(ticket) - LAST_MOMENT_MS);
  await runs.untilTimer(approvalOf(ticket), 2);

  expect(await app.ticket(id)).toEqual(ticket);
  expect(await messagesTo(app, customer.email)).toEqual([]);
  expect(await moneyOf(app, reservationId)).toEqual({ charged: [1500], refunded: [] });

  expect(await decide(manager, id, 'approved')).toMatchObject({ status: 200, body: { status: 'APPROVED' } });

  await app.untilTicket(id, { ...FINISHED, decision: 'approved', approver: manager.name, grantedMinor: 500 });
  await app.untilReservation(reservationId, { status: 'COMPLETED', refundedMinor: 500, dueMinor: 0 });
  expect(await runs.resultOf(approvalOf(ticket))).toBe('approved');
  expect(await moneyOf(app, reservationId)).toEqual({ charged: [1500], refunded: [500] });
  expect(await messagesTo(app, customer.email)).toEqual([
    expect.stringMatching(/approved.*refunding.*5\.00/),
  ]);
  expect(app.stepsOf(approvalOf(ticket))).toEqual([
    'classifyTicket',
    'notifyApprovers',
    'remindApprovers',
    'closeWait',
    'actOnDecision',
    'confirmToCustomer',
  ]);
});

test('the reminder goes out halfway, to the role that has not approved yet', async () => {
  await setPolicy(app, { twoApproversAboveMinor: { EUR: 100 } });
  const ticket = await open({ reservationId: (await bookAndPay(app)).id, refundMinor: 500 });
  const halfway = deadlineOf(ticket) - WAIT_MS / 2;
  await app.untilDelivered();
  await decide(manager, ticket.id, 'approved');

  await skipTo(halfway - LAST_MOMENT_MS);
  expect(await messagesTo(app, finance.email, ticket.id)).toHaveLength(1);

  await skipTo(halfway);
  await runs.untilTimer(approvalOf(ticket), 2);
  expect(await messagesTo(app, finance.email, ticket.id)).toEqual([
    expect.stringMatching(/^Approval needed/),
    expect.stringMatching(/^Reminder/),
  ]);
  expect(await messagesTo(app, manager.email, ticket.id)).toHaveLength(1);
  await decide(finance, ticket.id, 'rejected');
  expect(await runs.resultOf(approvalOf(ticket))).toBe('rejected');
});

test('by default, 48 hours of silence escalates to an admin, and 48 more expire the ticket', async () => {
  const [rescued, ignored] = [await open(), await open()];

  await skipTo(deadlineOf(ignored));

  const escalated = await app.untilTicket(ignored.id, ESCALATED);
  await app.untilTicket(rescued.id, ESCALATED);
  expect(escalated.execution.waitingFor).toMatchObject([{ step: 'escalation', key: ignored.id }]);
  expect(stepStatuses(escalated)).toMatchObject({ approval: 'FAILED', escalation: 'SUSPENDED' });
  expect(deadlineOf(escalated) - deadlineOf(ignored)).toBeGreaterThanOrEqual(WAIT_MS - SECOND_MS);
  expect(await messagesTo(app, director.email, ignored.id)).toEqual([expect.stringMatching(/^Escalated/)]);
  expect(await messagesTo(app, ignored.customer.email)).toEqual([]);
  expect(await decide(manager, rescued.id, 'approved')).toMatchObject({
    status: 409,
    body: { code: 'already_decided', ticketStatus: 'ESCALATED' },
  });
  await runs.untilTimer(approvalOf(rescued), 3);
  expect((await decide(director, rescued.id, 'approved')).status).toBe(200);
  expect(await runs.resultOf(approvalOf(rescued))).toBe('approved');

  await runs.untilTimer(approvalOf(ignored), 3);
  await skipTo(deadlineOf(escalated));

  expect(await runs.resultOf(approvalOf(ignored))).toBe('expired');
  const expired = await app.ticket(ignored.id);
  expect(expired).toMatchObject({ status: 'EXPIRED', execution: { status: 'COMPLETED', waitingFor: [] } });
  expect(stepStatuses(expired)).toMatchObject({ escalation: 'FAILED', confirm: 'COMPLETED' });
  expect(await attentionAbout(app, ignored.id)).toMatchObject([{ kind: 'ticket_expired' }]);
  expect(await messagesTo(app, ignored.customer.email)).toEqual([expect.stringContaining('expired')]);
  expect((await decide(director, ignored.id, 'approved')).body).toMatchObject({ ticketStatus: 'EXPIRED' });
});

test('under "reject", silence rejects at 48 hours, whatever the policy has become since', async () => {
  await setPolicy(app, { onTimeout: 'reject' });
  const { id: reservationId } = await bookAndPay(app);
  const ticket = await open({ reservationId, refundMinor: 500 });
  await setPolicy(app, {
    onTimeout: 'approve',
    owner: 'Head of support',
    autoApproveCapMinor: { EUR: 9000 },
  });

  await skipTo(deadlineOf(ticket));

  expect(await runs.resultOf(approvalOf(ticket))).toBe('rejected');
  expect(await app.ticket(ticket.id)).toMatchObject({
    status: 'REJECTED',
    decision: 'auto-rejected',
    approver: 'system',
  });
  expect(await messagesTo(app, ticket.customer.email)).toEqual([expect.stringContaining('rejected')]);
  expect(await moneyOf(app, reservationId)).toEqual({ charged: [1500], refunded: [] });
});

test('under "approve", silence pays up to the cap in the owner\'s name, and escalates above it', async () => {
  await setPolicy(app, { onTimeout: 'approve', owner: 'Head of support', autoApproveCapMinor: { EUR: 500 } });
  const [small, large] = [await bookAndPay(app), await bookAndPay(app)];
  const atCap = await open({ reservationId: small.id, refundMinor: 500 });
  const aboveCap = await open({ reservationId: large.id, refundMinor: 501 });

  await skipTo(deadlineOf(aboveCap));

  await app.untilTicket(atCap.id, { ...FINISHED, decision: 'auto-approved', approver: 'system' });
  await app.untilTicket(aboveCap.id, ESCALATED);
  await app.untilReservation(small.id, { refundedMinor: 500 });
  expect(await runs.resultOf(approvalOf(atCap))).toBe('approved');
  expect((await moneyOf(app, small.id)).refunded).toEqual([500]);
  expect((await moneyOf(app, large.id)).refunded).toEqual([]);
  expect(await timelineOf(app, 'tickets', atCap.id)).toContainEqual(
    expect.objectContaining({ actor: 'system', data: expect.objectContaining({ owner: 'Head of support' }) }),
  );
});

test("the cap covers a reservation's tickets together, and a currency without a cap gets nothing", async () => {
  await setPolicy(app, { onTimeout: 'approve', owner: 'Head of support', autoApproveCapMinor: { EUR: 500 } });
  await app.putLot('london', { currency: 'GBP' });
  const inPounds = await app.reserveAsync({ lotId: 'london' });
  await app.untilReservation(inPounds, { status: 'COMPLETED' });
  const { id: reservationId } = await bookAndPay(app);
  const split = await Promise.all([1, 2].map(() => open({ reservationId, refundMinor: 300 })));
  const uncapped = await open({ reservationId: inPounds, refundMinor: 1 });

  await skipTo(deadlineOf(uncapped));

  const statuses = async () =>
    (await Promise.all(split.map(({ id }) => app.ticket(id)))).map((t) => t.status);
  await expect.poll(async () => (await statuses()).sort()).toEqual(['APPROVED', 'ESCALATED']);
  await app.untilTicket(uncapped.id, ESCALATED);
  await app.untilReservation(reservationId, { refundedMinor: 300 });
  expect((await moneyOf(app, reservationId)).refunded).toEqual([300]);
});
