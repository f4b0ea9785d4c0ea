import { randomInt } from 'node:crypto';
import type { Reply } from '../../src/app/local/api-client.js';
import { copyNumbered, DAYS_AHEAD } from './fill-store.js';
import { expectStatus } from './measure.js';
import { stayOnDay } from './side.js';
import { openTicket, type StockedStore } from './stocked-store.js';

/** Sets one call up, untimed, and returns the call to time. */
export type Operation = (store: StockedStore) => Promise<() => Promise<unknown>>;

/** A day on which the lot is four fifths full. */
export function busyStay(): { startsAt: string; endsAt: string } {
  return stayOnDay(randomInt(2, DAYS_AHEAD + 1));
}

/** The number of one of the copies, picked without reading it, so that the timed call is the first to. */
export function anyOld({ reservations }: StockedStore, amongNewest = reservations): number {
  return reservations - randomInt(amongNewest);
}

function finding(reply: Reply<{ data: unknown[] }>): void {
  if (expectStatus(reply, 200).data.length === 0) throw new Error('A look-up found nothing');
}

function lookUp(pathOf: (store: StockedStore) => string): Operation {
  return (store) => {
    const path = pathOf(store);
    return Promise.resolve(async () => finding(await store.admin.get(path)));
  };
}

function read(pathOf: (store: StockedStore) => string): Operation {
  return (store) => {
    const path = pathOf(store);
    return Promise.resolve(async () => expectStatus(await store.admin.get(path), 200));
  };
}

/** These look for a free spot, so they may grow with the lot. */
export const LOT_SIZED: Record<string, Operation> = {
  booking: ({ side }) => Promise.resolve(async () => expectStatus(await side.book(busyStay()), 201)),
  availability: read(() => `/v1/lots/main/availability?${new URLSearchParams(busyStay()).toString()}`),
};

export const API_OPERATIONS: Record<string, Operation> = {
  reservation: read((store) => `/v1/reservations/${copyNumbered(anyOld(store)).id}`),
  'gate look-up': lookUp((store) => `/v1/gate?q=${copyNumbered(anyOld(store, store.spots)).plate}`),
  'search by plate': lookUp((store) => `/v1/reservations?q=${copyNumbered(anyOld(store)).plate}`),
  'search by phone': lookUp(
    (store) => `/v1/reservations?q=${encodeURIComponent(copyNumbered(anyOld(store)).phone)}`,
  ),
  timeline: lookUp((store) => `/v1/reservations/${copyNumbered(anyOld(store)).id}/timeline`),
  'list reservations': lookUp(() => '/v1/reservations'),
  'list tickets': lookUp(() => '/v1/tickets'),
  'list the ledger': lookUp(() => '/v1/ledger'),
  'list attention': lookUp(() => '/v1/attention'),

  async webhook({ side, admin, eventsSecret }) {
    const { id, amountMinor, currency } = expectStatus(
      await side.book({ payment: { method: 'external' } }),
      202,
    );
    const event = { name: 'payment.confirmed', key: id, data: { transactionId: id, amountMinor, currency } };
    return async () => expectStatus(await admin.postEvent(eventsSecret, event), 200);
  },

  async decision(store) {
    const reservationId = expectStatus(await store.side.book(), 201).id;
    const id = await openTicket(store, { reservationId, refundMinor: 100 });
    return async () =>
      expectStatus(await store.manager.post(`/v1/tickets/${id}/decisions`, { decision: 'approved' }), 200);
  },

  async cancellation({ side, admin }) {
    const { id } = expectStatus(await side.book(), 201);
    return async () => expectStatus(await admin.post(`/v1/reservations/${id}/cancel`), 200);
  },
};
