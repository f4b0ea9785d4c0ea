import { ApiClient } from '../../src/app/local/api-client.js';
import { copyNumbered } from './fill-store.js';
import { expectStatus } from './measure.js';
import { anyOld, busyStay, type Operation } from './operations.js';
import type { StockedStore } from './stocked-store.js';

function page(pathOf: string | ((store: StockedStore) => Promise<string> | string)): Operation {
  return async (store) => {
    const path = typeof pathOf === 'string' ? pathOf : await pathOf(store);
    const browser = new ApiClient(store.admin.url, '');
    return async () =>
      expectStatus(await browser.send('GET', path, undefined, { Cookie: store.cookie }), 200);
  };
}

/** The private link of a stay that has not begun. */
function privateLink(store: StockedStore): string {
  return `/r/${copyNumbered(anyOld(store, store.spots)).linkToken}`;
}

async function newestTicket({ admin }: StockedStore): Promise<string | undefined> {
  return expectStatus(await admin.get<{ data: { id: string }[] }>('/v1/tickets?limit=1'), 200).data[0]?.id;
}

/** One shows availability, and the other lists every spot. */
export const LOT_SIZED_PAGES: Record<string, Operation> = {
  'page: free spots and price': page(
    () => `/?${new URLSearchParams({ lotId: 'main', ...busyStay() }).toString()}`,
  ),
  'page: edit a lot': page('/console/lots/main'),
};

export const PAGES: Record<string, Operation> = {
  'page: book': page('/'),
  "page: driver's booking": page(privateLink),
  "page: driver's cancellation": page((store) => `${privateLink(store)}/cancel`),
  "page: driver's refund request": page((store) => `${privateLink(store)}/refund`),
  'page: inbox': page('/console/tickets'),
  'page: ticket': page(async (store) => `/console/tickets/${await newestTicket(store)}`),
  'page: gate': page((store) => `/console/gate?q=${copyNumbered(anyOld(store, store.spots)).plate}`),
  'page: attention': page('/console/attention'),
  'page: health': page('/console/health'),
  'page: reservations': page('/console/reservations'),
  'page: search': page((store) => `/console/reservations?q=${copyNumbered(anyOld(store)).plate}`),
  'page: reservation': page((store) => `/console/reservations/${copyNumbered(anyOld(store)).id}`),
  'page: lots': page('/console/lots'),
  'page: keys': page('/console/keys'),
};
