import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import type { Config } from '../../src/app/config.js';
import { ApiClient } from '../../src/app/local/api-client.js';
import type { Role } from '../../src/domain/access/roles.js';
import type { AttentionView } from '../../src/domain/attention/items.js';
import { DAY_MS, HOUR_MS, type Clock } from '../../src/domain/clock.js';
import type { Page } from '../../src/domain/page.js';
import type { ReservationView } from '../../src/domain/reservations/view.js';
import type { TicketView } from '../../src/domain/tickets/view.js';

let drivers = 0;

/** What the holder of one key does over HTTP. Every method returns the whole reply unless it says otherwise. */
export function testUser(
  url: string,
  key: string,
  clock: Clock,
  config: Pick<Config, 'EVENTS_WEBHOOK_SECRET'>,
) {
  const api = new ApiClient(url, key);

  /** Three hours in "main", ten days from now, by a new driver with a card that pays: EUR 15. */
  function bookingRequest({
    startsInMs = 10 * DAY_MS,
    hours = 3,
    ...fields
  }: Record<string, unknown> & { startsInMs?: number; hours?: number } = {}) {
    const startsAt = clock().getTime() + startsInMs;
    drivers++;
    return {
      lotId: 'main',
      startsAt: new Date(startsAt).toISOString(),
      endsAt: new Date(startsAt + hours * HOUR_MS).toISOString(),
      plate: `TEST${drivers}`,
      driver: { phone: `+4477009${String(drivers).padStart(5, '0')}` },
      payment: { method: 'card', token: 'pm_card_visa' },
      ...fields,
    };
  }

  const reservation = async (id: string) => (await api.get<ReservationView>(`/v1/reservations/${id}`)).body;
  const ticket = async (id: string) => (await api.get<TicketView>(`/v1/tickets/${id}`)).body;

  return {
    api,
    bookingRequest,
    /** The body alone. */
    reservation,
    /** The body alone. */
    ticket,

    async putLot(
      id: string,
      { spots = 20, ...fields }: Record<string, unknown> & { spots?: number | string[] } = {},
    ) {
      const names = Array.isArray(spots)
        ? spots
        : Array.from({ length: spots }, (_, index) => `A${index + 1}`);
      const lot = { name: 'Test Garage', timeZone: 'Europe/Berlin', currency: 'EUR', hourlyRateMinor: 500 };
      return api.put<Record<string, unknown>>(`/v1/lots/${id}`, { ...lot, spots: names, ...fields });
    },

    reserve: (fields?: Parameters<typeof bookingRequest>[0], headers?: Record<string, string>) =>
      api.post<ReservationView>('/v1/reservations', bookingRequest(fields), headers),

    /** Books without waiting for the outcome, and returns the id. */
    async reserveAsync(fields?: Parameters<typeof bookingRequest>[0]) {
      const { body, status } = await api.post<ReservationView>('/v1/reservations', bookingRequest(fields), {
        Prefer: 'respond-async',
      });
      expect(status, JSON.stringify(body)).toBeLessThan(300);
      return body.id;
    },

    /** Waits for a reservation to match, and returns it. */
    async untilReservation(id: string, expected: object) {
      await expect.poll(() => reservation(id)).toMatchObject(expected);
      return reservation(id);
    },

    /** Waits for a ticket to match, and returns it. */
    async untilTicket(id: string, expected: object) {
      await expect.poll(() => ticket(id)).toMatchObject(expected);
      return ticket(id);
    },

    /** The open items. */
    attention: async () => (await api.get<Page<AttentionView>>('/v1/attention?limit=200')).body.data,

    /** Posts a signed `payment.confirmed` for EUR 15. */
    postPayment: (reservationId: string, data: object = {}, messageId?: string) =>
      api.postEvent<{ matched: string[]; duplicate: boolean }>(
        config.EVENTS_WEBHOOK_SECRET[0]!,
        {
          name: 'payment.confirmed',
          key: reservationId,
          data: { transactionId: randomUUID(), amountMinor: 1500, currency: 'EUR', ...data },
        },
        messageId,
      ),

    /** Makes a key, and returns its holder. */
    async newUser(role: Role, name = `${role}-${randomUUID().slice(0, 8)}`) {
      const email = `${name}@example.com`;
      const { body } = await api.post<{ id: string; key: string }>('/v1/keys', { name, role, email });
      return { ...testUser(url, body.key, clock, config), id: body.id, key: body.key, name, email };
    },
  };
}
