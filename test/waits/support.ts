import { Client, Connection } from '@temporalio/client';
import { expect } from 'vitest';
import type { Page } from '../../src/domain/page.js';
import { workflowIdOf, type Run } from '../../src/domain/runs.js';
import type { TicketView } from '../../src/domain/tickets/view.js';
import type { TimelineEntry } from '../../src/domain/timeline.js';
import type { TestApp } from '../support/app.js';
import type { testUser } from '../support/user.js';

export type User = ReturnType<typeof testUser>;

export const SUSPENDED = { execution: { status: 'SUSPENDED' } };
export const FINISHED = { execution: { status: 'COMPLETED' } };
export const EXPIRED = { status: 'CANCELLED', reason: 'payment_expired', execution: { status: 'FAILED' } };

export const EXTERNAL = { payment: { method: 'external' } };
export const CHECKOUT = { payment: { method: 'checkout' } };
export const THREE_D_SECURE = { payment: { method: 'card', token: 'pm_card_threeDSecure2Required' } };

/** Books, and returns the reservation once it waits for its payer. */
export async function bookAndSuspend(user: User, fields: Record<string, unknown>) {
  return user.untilReservation(await user.reserveAsync(fields), SUSPENDED);
}

export async function bookAndPay(user: User) {
  return user.untilReservation(await user.reserveAsync(), { status: 'COMPLETED' });
}

let customers = 0;

export function postTicket(user: User, fields: object = {}, headers?: Record<string, string>) {
  const customer = { email: `customer${++customers}@example.com` };
  return user.api.post<TicketView>('/v1/tickets', { subject: 'A question', customer, ...fields }, headers);
}

/** Opens a ticket, and returns it once its approvers have been asked. */
export async function openAndSuspend(user: User, fields: object = {}) {
  const { status, body } = await postTicket(user, fields);
  expect(status, JSON.stringify(body)).toBe(202);
  return user.untilTicket(body.id, SUSPENDED);
}

export function decide(user: User, id: string, decision: string, comment?: string) {
  return user.api.post<Record<string, unknown>>(`/v1/tickets/${id}/decisions`, { decision, comment });
}

export async function setPolicy(admin: User, policy: object) {
  expect((await admin.api.put('/v1/ticket-policy', policy)).status).toBe(200);
}

export function deadlineOf({ execution }: Pick<TicketView, 'execution'>) {
  return new Date(execution.waitingFor[0]!.deadline).getTime();
}

export function stepStatuses({ execution }: Pick<TicketView, 'execution'>) {
  return Object.fromEntries(execution.steps.map(({ name, status }) => [name, status]));
}

export async function timelineOf(user: User, subject: 'reservations' | 'tickets', id: string) {
  return (await user.api.get<Page<TimelineEntry>>(`/v1/${subject}/${id}/timeline`)).body.data;
}

/** Waits until the gateway has sent every webhook, and the outbox is empty of all that they led to. */
export async function untilQuiet(app: TestApp) {
  await expect.poll(() => app.sandbox.counts()).toMatchObject({ pendingWebhooks: 0 });
  await app.untilDelivered();
}

/** What has reached an address once the outbox is empty; only what mentions `about`, if that is given. */
export async function messagesTo(app: TestApp, to: string | null, about = '') {
  await app.untilDelivered();
  const { messages } = await app.sandbox.books({ to: to! });
  return messages.map(({ body }) => body).filter((body) => body.includes(about));
}

/** The amounts that the gateway took and returned. */
export async function moneyOf(app: TestApp, reservationId: string) {
  const { charges, refunds } = await app.sandbox.books({ reservationId });
  return { charged: charges.map(({ amount }) => amount), refunded: refunds.map(({ amount }) => amount) };
}

export async function attentionAbout(user: User, id: string) {
  return (await user.attention()).filter((item) => item.reservationId === id || item.ticketId === id);
}

/** Reads runs through a client of its own, because the test server's client skips time while it waits. */
export async function watchRuns(address: string) {
  const connection = await Connection.connect({ address });
  const client = new Client({ connection });
  const handleOf = (run: Run) => client.workflow.getHandle(workflowIdOf(run));
  return {
    handleOf,
    resultOf: (run: Run): Promise<string> => handleOf(run).result(),
    /** Until the run sleeps on its nth timer. The row says SUSPENDED a moment before Temporal has the timer. */
    async untilTimer(run: Run, nth = 1) {
      const timers = async () =>
        (await handleOf(run).fetchHistory()).events!.filter((event) => event.timerStartedEventAttributes);
      await expect.poll(async () => (await timers()).length).toBeGreaterThanOrEqual(nth);
    },
    close: () => connection.close(),
  };
}

export function approvalOf({ id }: { id: string }): Run {
  return { workflow: 'ticketApproval', id };
}
