import { randomInt } from 'node:crypto';
import type { Reply } from '../../src/app/local/api-client.js';
import type { ReservationView } from '../../src/domain/reservations/view.js';
import { DAYS_AHEAD, plateOf } from './fill-store.js';
import { expectStatus } from './measure.js';
import { stayOnDay } from './side.js';
import { openTicket, type StockedStore } from './stocked-store.js';

/** Sets one call up, untimed, and returns the call to time. */
export type Operation = (store: StockedStore) => Promise<() => Promise<unknown>>;

/** A day on which the lot is four fifths full. */
export function busyStay(): { startsAt: string; endsAt: string } {
  return stayOnDay(randomInt(2, DAYS_AHEAD + 1));
}

export async function anyOld(
  { admin, reservations }: StockedStore,
  among = reservations,
): Promise<ReservationView> {
  const plate = plateOf(reservations - randomInt(among));
  const [found] = expectStatus(
    await admin.get<{ data: ReservationView[] }>(`/v1/reservations?q=${plate}`),
    200,
  ).data;
  if (!found) throw new Error(`${plate} is not in the store`);
  return found;
}

function finding(reply: Reply<{ data: unknown[] }>): void {
  if (expectStatus(reply, 200).data.length === 0) throw new Error('A look-up found nothing');
}

function lookUp(pathOf: (store: StockedStore) => Promise<string> | string): Operation {
  return async (store) => {
    const path = await pathOf(store);
    return async () => finding(await store.admin.get(path));
  };
}

function read(pathOf: (store: StockedStore) => Promise<string> | string): Operation {
  return async (store) => {
    const path = await pathOf(store);
    return async () => expectStatus(await store.admin.get(path), 200);
  };
}

/** These look for a free spot, so they may grow with the lot. */
export const LOT_SIZED: Record<string, Operation> = {
  booking: ({ side }) => Promise.resolve(async () => expectStatus(await side.book(busyStay()), 201)),
  availability: read(() => `/v1/lots/main/availability?${new URLSearchParams(busyStay()).toString()}`),
};

export const API_OPERATIONS: Record<string, Operation> = {
  reservation: read(async (store) => `/v1/reservations/${(await anyOld(store)).id}`),
  'gate look-up': lookUp(
    ({ reservations, spots }) => `/v1/gate?q=${plateOf(reservations - randomInt(spots))}`,
  ),
  'search by plate': lookUp(
    ({ reservations }) => `/v1/reservations?q=${plateOf(reservations - randomInt(reservations))}`,
  ),
  'search by phone': lookUp(
    async (store) => `/v1/reservations?q=${encodeURIComponent((await anyOld(store)).driver.phone ?? '')}`,
  ),
  timeline: lookUp(async (store) => `/v1/reservations/${(await anyOld(store)).id}/timeline`),
  'list reservations': lookUp(() => '/v1/reservations'),
  'list tickets': lookUp(() => '/v1/tickets'),
  'list the ledger': lookUp(() => '/v1/ledger'),
  'list attention': read(() => '/v1/attention'),

  async webhook({ side, admin, eventsSecret }) {
    const { id, amountMinor, currency } = expectStatus(
      await side.book({ payment: { method: 'external' } }),
      202,
    );
    const event = { name: 'payment.confirmed', key: id, data: { transactionId: id, amountMinor, currency } };
    return async () => expectStatus(await admin.postEvent(eventsSecret, event), 200);
  },

  async decision(store) {
    const id = await openTicket(store);
    return async () =>
      expectStatus(await store.manager.post(`/v1/tickets/${id}/decisions`, { decision: 'approved' }), 200);
  },

  async cancellation({ side, admin }) {
    const { id } = expectStatus(await side.book(), 201);
    return async () => expectStatus(await admin.post(`/v1/reservations/${id}/cancel`), 200);
  },
};
