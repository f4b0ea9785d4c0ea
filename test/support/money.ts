import { afterAll, afterEach, beforeAll, expect, vi } from 'vitest';
import type { AttentionView } from '../../src/domain/attention/items.js';
import type { AttentionKind } from '../../src/domain/attention/kinds.js';
import type { Page } from '../../src/domain/page.js';
import type { ReservationView } from '../../src/domain/reservations/view.js';
import type { TimelineEntry } from '../../src/domain/timeline.js';
import type { FaultPlan } from '../../src/sandbox/types.js';
import { startTestApp, type TestApp } from './app.js';
import { startDevServer } from './engines.js';

type Booking = Parameters<TestApp['reserveAsync']>[0];
export type Desk = ReturnType<typeof deskOf>;

/** One app on the dev server for a whole file, with a roomy lot. Each test starts with a healthy gateway. */
export function withDesk(receive: (app: TestApp, desk: Desk) => void, settings: Record<string, string> = {}) {
  let temporal: Awaited<ReturnType<typeof startDevServer>>;
  let app: TestApp;
  let desk: Desk;
  beforeAll(async () => {
    temporal = await startDevServer();
    app = await startTestApp({ temporal, settings: { BREAKER_OPEN_FOR: '200ms', ...settings } });
    await app.putLot('main', { spots: 200 });
    desk = deskOf(app, await app.newUser('manager', 'manager'));
    receive(app, desk);
  });
  afterEach(async () => {
    vi.restoreAllMocks();
    await desk.heal();
  });
  afterAll(async () => {
    await app.stop();
    await temporal.stop();
  });
}

/** What staff, drivers and the gateway do to a booking after the sale. */
function deskOf(app: TestApp, manager: Awaited<ReturnType<TestApp['newUser']>>) {
  const post = (id: string, action: string, body?: object, headers?: Record<string, string>) =>
    app.api.post<ReservationView & { code: string }>(`/v1/reservations/${id}/${action}`, body, headers);
  const books = (reservationId: string) => app.sandbox.books({ reservationId });
  const itemsAbout = async (id: string) =>
    (await app.attention()).filter(({ reservationId, ticketId }) => [reservationId, ticketId].includes(id));

  const desk = {
    post,
    books,
    itemsAbout,
    manager,
    cancel: (id: string) => post(id, 'cancel'),
    payCash: (id: string, amountMinor = 1500) => post(id, 'gate-payments', { method: 'cash', amountMinor }),

    /** Also closes the breaker, which would otherwise degrade the next booking. */
    async heal() {
      await app.sandbox.clearFaults();
      await app.service.store.db
        .updateTable('breaker')
        .set((eb) => ({
          state: 'CLOSED',
          failures: 0,
          blockedUntil: null,
          generation: eb('generation', '+', 1),
        }))
        .execute();
    },

    /** Starts the faults just as the service next makes this call, so that the calls before it are spared. */
    failFrom(call: 'confirmIntent' | 'createRefund', plan: FaultPlan) {
      const { gateway } = app.service;
      const original = gateway[call].bind(gateway) as (order: unknown) => Promise<never>;
      vi.spyOn(gateway, call).mockImplementationOnce(async (order: unknown) => {
        await app.sandbox.setFaults(plan);
        return original(order);
      });
    },

    async bookPaid(booking?: Booking) {
      const id = await app.reserveAsync(booking);
      const reservation = await app.untilReservation(id, { status: 'COMPLETED' });
      return { ...reservation, intentId: (await books(id)).charges[0]!.intentId };
    },

    /** Books during an outage, which then ends. */
    async bookUnpaid(booking?: Booking) {
      await app.sandbox.setFaults({ rates: { DOWN: 1 } });
      const reservation = await app.untilReservation(await app.reserveAsync(booking), {
        status: 'PAY_AT_GATE',
      });
      await desk.heal();
      return reservation;
    },

    /** The gateway takes the money, never answers, and stays down. */
    async bookUnknown(booking?: Booking) {
      desk.failFrom('confirmIntent', { next: ['CHARGE_THEN_TIMEOUT'], rates: { DOWN: 1, WEBHOOK_LOST: 1 } });
      const id = await app.reserveAsync(booking);
      await expect.poll(async () => (await books(id)).charges).toHaveLength(1);
      return app.reservation(id);
    },

    async openTicket(reservationId: string, refundMinor: number) {
      const request = { subject: 'Refund please', reservationId, refundMinor };
      return (await app.api.post<{ id: string }>('/v1/tickets', request)).body.id;
    },

    /** Returns the ticket once it has been acted on. */
    async approve(ticketId: string) {
      await manager.api.post(`/v1/tickets/${ticketId}/decisions`, { decision: 'approved' });
      return app.untilTicket(ticketId, { execution: { status: 'COMPLETED' } });
    },

    grant: async (id: string, refundMinor: number) => desk.approve(await desk.openTicket(id, refundMinor)),

    /** The gateway's refunds, oldest first, such as "500 succeeded". */
    refunds: async (id: string) =>
      (await books(id)).refunds.map(({ amount, status }) => `${amount} ${status}`),

    async setLastRefund(id: string, status: 'succeeded' | 'failed') {
      await app.sandbox.setRefundStatus((await books(id)).refunds.at(-1)!.id, status);
    },

    /** The texts that the driver has got. */
    texts: async ({ driver }: Pick<ReservationView, 'driver'>) =>
      (await app.sandbox.books({ to: driver.phone! })).messages.map(({ body }) => body),

    timeline: async (id: string) =>
      (await app.api.get<Page<TimelineEntry>>(`/v1/reservations/${id}/timeline`)).body.data,

    /** Waits for an open item, about the reservation or ticket if one is given. */
    async untilItem(kind: AttentionKind, id?: string) {
      const find = async () =>
        (await (id ? itemsAbout(id) : app.attention())).find((item) => item.kind === kind);
      await expect.poll(find, { message: `an item of kind ${kind}` }).toBeDefined();
      return (await find())!;
    },

    act: ({ id }: { id: string }, action: string, reason?: string) =>
      app.api.post<AttentionView & { code: string }>(`/v1/attention/${id}/actions`, { action, reason }),

    /** Waits until the gateway has sent every webhook and the service has followed each one up. */
    async untilQuiet() {
      await expect.poll(() => app.sandbox.counts()).toMatchObject({ pendingWebhooks: 0, inFlight: 0 });
      await app.untilDelivered();
    },
  };
  return desk;
}
