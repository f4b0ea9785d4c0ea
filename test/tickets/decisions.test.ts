import { beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { ticketActivities } from '../../activities/tickets.js';
import { HOUR_MS } from '../../src/domain/clock.js';
import type { TestApp } from '../support/app.js';
import { testUser } from '../support/user.js';
import { app, runs, serveOnDevServer } from '../waits/service.js';
import {
  approvalOf,
  attentionAbout,
  bookAndPay,
  decide,
  FINISHED,
  messagesTo,
  moneyOf,
  openAndSuspend,
  postTicket,
  setPolicy,
  stepStatuses,
  SUSPENDED,
  timelineOf,
} from '../waits/support.js';

let manager: Awaited<ReturnType<TestApp['newUser']>>;
let finance: typeof manager;
let support: typeof manager;

serveOnDevServer();

beforeAll(async () => {
  manager = await app.newUser('manager');
  finance = await app.newUser('finance');
  support = await app.newUser('support');
});

beforeEach(() => setPolicy(app, { twoApproversAboveMinor: { eur: 1000 } }));

async function askForRefund(refundMinor: number, reservationId?: string) {
  const paidId = reservationId ?? (await bookAndPay(app)).id;
  return {
    ...(await openAndSuspend(support, { reservationId: paidId, refundMinor })),
    reservationId: paidId,
  };
}

async function secondKeyOf({ name, email }: typeof manager, role: string) {
  const { body } = await app.api.post<{ key: string }>('/v1/keys', { name: `${name} (2)`, role, email });
  return testUser(app.url, body.key, app.clock, app.config);
}

describe('opening', () => {
  test('one request sent five times at once opens one ticket and asks the manager once', async () => {
    const fields = { customer: { phone: '+447700900999' } };
    const headers = { 'Idempotency-Key': 'once' };

    const replies = await Promise.all([1, 2, 3, 4, 5].map(() => postTicket(support, fields, headers)));

    const { id } = await app.untilTicket(replies[0]!.body.id, SUSPENDED);
    expect(replies).toMatchObject(replies.map(() => ({ status: 202, body: { id } })));
    expect(await messagesTo(app, manager.email, id)).toHaveLength(1);
    expect(await messagesTo(app, finance.email, id)).toEqual([]);
    expect((await postTicket(support, { ...fields, subject: 'Another' }, headers)).status).toBe(422);
  });

  test('a ticket that could not be acted on is refused, with the field at fault', async () => {
    const { id: reservationId } = await bookAndPay(app);
    for (const [field, fields] of [
      ['customer', { customer: {} }],
      ['reservationId', { refundMinor: 100 }],
      ['reservationId', { reservationId: 'unknown' }],
      ['refundMinor', { reservationId, refundMinor: 1501 }],
      ['refundMinor', { reservationId, refundMinor: -1 }],
      ['subject', { subject: 'Two\r\nlines' }],
    ] as const) {
      expect(await postTicket(support, fields)).toMatchObject({ status: 422, body: { errors: [{ field }] } });
    }
  });

  test('automatic approval needs an admin, a named owner and a cap', async () => {
    const policy = { onTimeout: 'approve', owner: 'Head of support', autoApproveCapMinor: { EUR: 500 } };
    for (const field of ['owner', 'autoApproveCapMinor']) {
      const reply = await app.api.put('/v1/ticket-policy', { ...policy, [field]: undefined });
      expect(reply).toMatchObject({ status: 422, body: { errors: [{ field }] } });
    }
    expect((await manager.api.put('/v1/ticket-policy', policy)).status).toBe(403);
    expect((await app.api.get('/v1/ticket-policy')).body).toEqual({
      onTimeout: 'escalate',
      twoApproversAboveMinor: { EUR: 1000 },
    });
  });
});

describe('one approver', () => {
  test('the first decision stands: its repeat changes nothing, and any other is told who won', async () => {
    const ticket = await askForRefund(1000);
    const { id, reservationId } = ticket;
    expect((await decide(support, id, 'approved')).status).toBe(403);
    expect((await decide(finance, id, 'approved')).status).toBe(403);

    expect((await decide(manager, id, 'approved', 'Fair enough')).status).toBe(200);

    expect((await decide(manager, id, 'approved')).status).toBe(200);
    const lost = { code: 'already_decided', decision: 'approved', approver: manager.name };
    expect(await decide(manager, id, 'rejected')).toMatchObject({ status: 409, body: lost });
    expect(await decide(app, id, 'rejected')).toMatchObject({ status: 409, body: lost });
    await app.untilReservation(reservationId, { refundedMinor: 1000 });
    await app.untilTicket(id, FINISHED);
    expect((await moneyOf(app, reservationId)).refunded).toEqual([1000]);
    expect(await messagesTo(app, ticket.customer.email)).toHaveLength(1);
    expect(
      (await timelineOf(app, 'tickets', id)).filter(({ type }) => type === 'ticket.answered'),
    ).toMatchObject([{ actor: manager.name, data: { comment: 'Fair enough' } }]);
  });

  test('nobody decides, or is asked about, a ticket that they opened, with that key or another', async () => {
    const otherKey = await secondKeyOf(manager, 'manager');
    const { id } = await openAndSuspend(manager);

    for (const user of [manager, otherKey]) {
      expect(await decide(user, id, 'approved')).toMatchObject({ status: 403, body: { code: 'own_ticket' } });
    }
    expect(await messagesTo(app, manager.email, id)).toEqual([]);
    expect(await attentionAbout(app, id)).toMatchObject([{ kind: 'no_approver' }]);

    expect((await decide(app, id, 'rejected')).status).toBe(200);
    expect(await attentionAbout(app, id)).toEqual([]);
  });

  test('a signed event cannot decide a ticket', async () => {
    const ticket = await openAndSuspend(support);
    const event = {
      name: ticket.execution.waitingFor[0]!.events[0],
      key: ticket.id,
      data: { decision: 'approved' },
    };

    const { body } = await app.api.postEvent(app.config.EVENTS_WEBHOOK_SECRET[0]!, event);

    expect(body).toEqual({ matched: [], duplicate: false });
    expect(await app.ticket(ticket.id)).toEqual(ticket);
  });
});

describe('two approvers', () => {
  test('one of two does not resume the run, nor does the same role twice; both do', async () => {
    const ticket = await askForRefund(1001);
    const { id, reservationId } = ticket;
    expect(ticket.execution.waitingFor).toMatchObject([
      { step: 'approval', key: id, events: ['ticket.approved.manager', 'ticket.approved.finance'] },
    ]);
    expect(await messagesTo(app, finance.email, id)).toHaveLength(1);

    for (const user of [manager, manager, await app.newUser('manager')]) {
      expect(await decide(user, id, 'approved')).toMatchObject({
        status: 200,
        body: {
          status: 'AWAITING_APPROVAL',
          execution: { status: 'SUSPENDED', waitingFor: [{ events: ['ticket.approved.finance'] }] },
        },
      });
    }
    await app.untilDelivered();
    const { events } = await runs.handleOf(approvalOf(ticket)).fetchHistory();
    expect(events!.filter((event) => event.workflowExecutionSignaledEventAttributes)).toEqual([]);

    expect((await decide(finance, id, 'approved')).body).toMatchObject({ status: 'APPROVED' });
    await app.untilReservation(reservationId, { refundedMinor: 1001 });
    expect((await moneyOf(app, reservationId)).refunded).toEqual([1001]);
  });

  test('one person cannot give both approvals, as an admin or with two keys', async () => {
    const [first, second] = [await askForRefund(1001), await askForRefund(1001)];

    await decide(app, first.id, 'approved');
    expect((await decide(app, first.id, 'approved')).body).toMatchObject({ status: 'AWAITING_APPROVAL' });
    await decide(manager, second.id, 'approved');
    expect((await decide(await secondKeyOf(manager, 'finance'), second.id, 'approved')).status).toBe(409);

    expect((await app.ticket(second.id)).status).toBe('AWAITING_APPROVAL');
  });

  test('either rejection ends it, even after the other has approved', async () => {
    const [first, second] = [await askForRefund(1001), await askForRefund(1001)];

    await decide(finance, first.id, 'rejected');
    await decide(finance, second.id, 'approved');
    await decide(manager, second.id, 'rejected');

    for (const ticket of [first, second]) {
      expect(await runs.resultOf(approvalOf(ticket))).toBe('rejected');
      expect(stepStatuses(await app.ticket(ticket.id))).toMatchObject({ refund: 'SKIPPED' });
      expect((await app.reservation(ticket.reservationId)).costMinor).toBe(1500);
    }
  });

  test('a refund cannot be split to slip under the threshold, and a ticket keeps its threshold', async () => {
    const { id: reservationId } = await bookAndPay(app);
    const halves = await Promise.all([askForRefund(600, reservationId), askForRefund(600, reservationId)]);
    expect(halves.map(({ approvalsNeeded }) => approvalsNeeded).sort()).toEqual([1, 2]);

    await setPolicy(app, {});

    const { id } = halves.find(({ approvalsNeeded }) => approvalsNeeded === 2)!;
    expect((await decide(manager, id, 'approved')).body).toMatchObject({ status: 'AWAITING_APPROVAL' });
  });
});

describe('the refund', () => {
  test('two approved tickets never return more than was paid', async () => {
    await setPolicy(app, {});
    const { id: reservationId } = await bookAndPay(app);
    const tickets = [await askForRefund(1000, reservationId), await askForRefund(1000, reservationId)];

    for (const { id } of tickets) {
      await decide(manager, id, 'approved');
      await app.untilTicket(id, FINISHED);
    }

    expect(await app.ticket(tickets[1]!.id)).toMatchObject({
      grantedMinor: 500,
      shortfallReason: 'nothing_left',
    });
    await app.untilReservation(reservationId, { refundedMinor: 1500 });
    expect((await moneyOf(app, reservationId)).refunded.sort()).toEqual([1000, 500]);
  });

  test.each([1500, 500])(
    'a dispute over %i that opens while the ticket waits stops the payout, and the manager sees why',
    async (disputedMinor) => {
      const { id, reservationId, customer } = await askForRefund(500);
      const [charge] = (await app.sandbox.books({ reservationId })).charges;
      await app.sandbox.openDispute(charge!.intentId, disputedMinor);
      await app.untilReservation(reservationId, { disputedMinor });

      expect((await decide(manager, id, 'approved')).body).toMatchObject({ shortfallReason: 'disputed' });

      expect(await app.untilTicket(id, FINISHED)).toMatchObject({
        grantedMinor: 0,
        shortfallReason: 'disputed',
      });
      expect(await messagesTo(app, customer.email)).toEqual([expect.stringContaining('disputed')]);
      expect(await app.reservation(reservationId)).toMatchObject({ refundingMinor: 0, refundedMinor: 0 });
      expect((await moneyOf(app, reservationId)).refunded).toEqual([]);
    },
  );
});

describe('when something is slow', () => {
  test('with no worker, a ticket can be decided, and reads as running until a worker finishes it', async () => {
    await app.restart({ role: 'api' });
    const { body: ticket } = await postTicket(support);
    expect(ticket.execution.status).toBe('RUNNING');
    expect(stepStatuses(ticket)).toMatchObject({ classify: 'RUNNING', approval: 'PENDING' });

    expect((await decide(manager, ticket.id, 'approved')).body).toMatchObject({
      status: 'APPROVED',
      execution: { status: 'RUNNING', waitingFor: [] },
    });
    await app.restart();

    expect(stepStatuses(await app.untilTicket(ticket.id, FINISHED))).toEqual({
      classify: 'COMPLETED',
      notify: 'SKIPPED',
      approval: 'COMPLETED',
      refund: 'SKIPPED',
      confirm: 'COMPLETED',
    });
    expect(await messagesTo(app, manager.email, ticket.id)).toEqual([]);
  });

  test('a request and a reminder that are still unsent when the ticket is decided are never sent', async () => {
    await app.untilDelivered();
    await app.sandbox.setFaults({ rates: { NOTIFICATION_FAILURE: 1 } });
    const ticket = await openAndSuspend(support);
    const { remindApprovers } = ticketActivities(app.service);
    await remindApprovers(ticket.id, `${ticket.id}:approval`);
    await app.service.relay.stop();

    await decide(manager, ticket.id, 'approved');
    await remindApprovers(ticket.id, `${ticket.id}:approval`);
    await app.sandbox.clearFaults();
    app.service.relay.start();

    await app.untilTicket(ticket.id, FINISHED);
    expect(await messagesTo(app, ticket.customer.email)).toHaveLength(1);
    expect(await messagesTo(app, manager.email, ticket.id)).toEqual([]);
    expect(await timelineOf(app, 'tickets', ticket.id)).toContainEqual(
      expect.objectContaining({
        data: expect.objectContaining({ kind: 'approval_reminder', status: 'DROPPED' }),
      }),
    );
  });

  test('a decision after the stored deadline loses though the timer is late, and the run moves on', async () => {
    const director = await app.newUser('admin');
    const ticket = await askForRefund(1001);
    await decide(director, ticket.id, 'approved');
    await app.untilDelivered();
    app.advanceClock(48 * HOUR_MS + 1);

    expect(await decide(finance, ticket.id, 'approved')).toMatchObject({
      status: 409,
      body: { ticketStatus: 'ESCALATED' },
    });

    await app.untilTicket(ticket.id, { status: 'ESCALATED', ...SUSPENDED });
    // The only admin with an address has had their say, so it would be no use to ask them.
    expect(await messagesTo(app, director.email, ticket.id)).toEqual([]);
    expect(await attentionAbout(app, ticket.id)).toMatchObject([{ kind: 'no_approver' }]);
    expect((await decide(director, ticket.id, 'approved')).status).toBe(409);
    expect((await decide(app, ticket.id, 'approved')).status).toBe(200);
    expect(await runs.resultOf(approvalOf(ticket))).toBe('approved');
  });
});
