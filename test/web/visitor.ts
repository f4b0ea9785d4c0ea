import { expect } from 'vitest';
import { newSecret } from '../../src/domain/ids.js';
import type { TestApp } from '../support/app.js';

export type Visitor = ReturnType<typeof visitor>;

/** Uses the pages over plain HTTP, keeping its cookies and following no redirect. */
export function visitor(url: string, always: Record<string, string> = {}) {
  const jar = new Map<string, string>();
  const cookie = () => [...jar.values()].join('; ');
  let formToken = '';

  async function send(path: string, init: RequestInit = {}) {
    const response = await fetch(url + path, {
      ...init,
      redirect: 'manual',
      headers: { cookie: cookie(), ...always, ...init.headers },
    });
    const { status, headers } = response;
    const html = await response.text();
    for (const line of headers.getSetCookie()) jar.set(line.split('=')[0]!, line.split(';')[0]!);
    formToken = /name="formToken" value="(\w+)"/.exec(html)?.[1] ?? formToken;
    return { status, headers, html, location: headers.get('location') };
  }

  const post = (path: string, fields: Record<string, string>, headers?: Record<string, string>) =>
    send(path, {
      method: 'POST',
      headers,
      body: new URLSearchParams({ nonce: newSecret(), formToken, ...fields }),
    });

  return {
    get: (path: string, headers?: Record<string, string>) => send(path, { headers }),
    post,
    cookie,
    formToken: () => formToken,

    async signIn(key: string) {
      expect((await post('/console/sign-in', { intent: 'signIn', key })).status).toBe(303);
      await send((await send('/console')).location!);
      return this;
    },
  };
}

/** The booking page's form, filled in by a new driver. */
export function bookingForm(app: TestApp, fields: Parameters<TestApp['bookingRequest']>[0] = {}) {
  const { driver, payment: _payment, ...rest } = app.bookingRequest(fields);
  return { intent: 'book', 'driver.phone': driver.phone, ...rest } as Record<string, string>;
}

/** Books through the API and waits until it is paid. */
export async function paidBooking(app: TestApp, fields?: Parameters<TestApp['bookingRequest']>[0]) {
  const reservation = await app.untilReservation(await app.reserveAsync(fields), { status: 'COMPLETED' });
  const { linkToken } = await app.service.store.db
    .selectFrom('reservations')
    .select('linkToken')
    .where('id', '=', reservation.id)
    .executeTakeFirstOrThrow();
  return { ...reservation, link: `/r/${linkToken}` };
}

/** Holds the breaker open for a day, or closes it. */
export async function setBreaker(app: TestApp, state: 'OPEN' | 'CLOSED') {
  const blockedUntil = state === 'OPEN' ? new Date(app.clock().getTime() + 86_400_000) : null;
  await app.service.store.db.updateTable('breaker').set({ state, blockedUntil, failures: 0 }).execute();
}
