import { randomUUID } from 'node:crypto';
import { DAY_MS, HOUR_MS } from '../../domain/clock.js';
import type { GatewayHealth } from '../../domain/payments/breaker-state.js';
import { nothingTold, type ShownReservation, type ShownTicket, type Stay } from './checker/evidence.js';
import type { Line } from './line.js';
import { until } from './pacing.js';

export const PRICE_MINOR = 1500;
export const PAYMENTS = {
  card: { method: 'card', token: 'pm_card_visa' },
  declined: { method: 'card', token: 'pm_card_chargeDeclined' },
  secure: { method: 'card', token: 'pm_card_threeDSecure2Required' },
  checkout: { method: 'checkout' },
  external: { method: 'external' },
};

export interface Order {
  payment?: keyof typeof PAYMENTS;
  /** By default a stay in the main lot for which there is room. */
  stay?: Stay;
  plate?: string;
  hasEmail?: boolean;
  /** Does not wait for the outcome. */
  isAsync?: boolean;
}

export interface Approver {
  name: string;
  key: string;
}

const STAY_HOURS = 3;
const MAIN_LOT = 'main';
const MAIN_SPOTS = 100;

/** Drivers and staff, who use only the public API and note down every answer that they get. */
export class Callers {
  readonly told = nothingTold();
  readonly spots: Record<string, string[]> = {};
  readonly #released: string[] = [];
  readonly #firstStayMs = Date.now() + 10 * DAY_MS;
  #drivers = 0;

  constructor(
    readonly line: Line,
    private readonly eventsSecret: string,
  ) {}

  async openLot({ id = MAIN_LOT, size = MAIN_SPOTS, allowPayAtGate = true } = {}): Promise<void> {
    const spots = Array.from({ length: size }, (_, index) => `A${index + 1}`);
    const terms = { timeZone: 'Europe/Berlin', currency: 'EUR', hourlyRateMinor: PRICE_MINOR / STAY_HOURS };
    await this.line.put(`/v1/lots/${id}`, { name: `Lot ${id}`, ...terms, spots, allowPayAtGate });
    this.spots[id] = spots;
  }

  async hire(role: 'manager' | 'finance', name: string): Promise<Approver> {
    const request = { name, role, email: `${name}@example.com` };
    const { body } = await this.line.ask<{ key: string }>([200, 201], (api) => api.post('/v1/keys', request));
    return { name, key: body.key };
  }

  stay(lotId: string, hoursAfterFirst: number): Stay {
    const at = (hours: number): string => new Date(this.#firstStayMs + hours * HOUR_MS).toISOString();
    return { lotId, startsAt: at(hoursAfterFirst), endsAt: at(hoursAfterFirst + STAY_HOURS) };
  }

  /** Books in the main lot. A booking that is refused is returned too, as `CANCELLED`. */
  async book(order: Omit<Order, 'stay'> = {}): Promise<ShownReservation> {
    const shown = await this.tryToBook(order);
    if (!shown) throw new Error('The main lot was "sold out", though it has room for every caller.');
    return shown;
  }

  /** Returns nothing if the lot is sold out. */
  async tryToBook(order: Order): Promise<ShownReservation | undefined> {
    const driver = this.#drivers++;
    const stay = order.stay ?? this.stay(MAIN_LOT, STAY_HOURS * Math.floor(driver / MAIN_SPOTS));
    const request = {
      ...stay,
      plate: order.plate ?? `CHAOS${driver}`,
      driver: {
        phone: `+4477009${String(driver).padStart(5, '0')}`,
        email: order.hasEmail ? `driver${driver}@example.com` : null,
      },
      payment: PAYMENTS[order.payment ?? 'card'],
    };
    const headers = { 'Idempotency-Key': randomUUID(), ...(order.isAsync && { Prefer: 'respond-async' }) };
    const releasedBefore = this.#released.length;
    const { status, body } = await this.line.ask<ShownReservation>([200, 201, 202, 402, 409, 503], (api) =>
      api.post('/v1/reservations', request, headers),
    );
    if (status === 409) {
      this.told.soldOut.push({ ...stay, released: this.#released.slice(0, releasedBefore) });
      return undefined;
    }
    const shown = body.reservationId ? await this.reservation(body.reservationId) : body;
    this.told.bookings.push(shown);
    if (order.isAsync && status === 202) this.told.leftEarly.push(shown.id);
    return shown;
  }

  /** Tries again, as a new driver, until a card has paid. */
  bookPaid(order: Pick<Order, 'plate'> = {}): Promise<ShownReservation> {
    return until('a card to pay', async () => {
      const shown = await this.untilAtRest(await this.book(order));
      return shown.status === 'COMPLETED' && shown;
    });
  }

  reservation(id: string): Promise<ShownReservation> {
    return this.line.get(`/v1/reservations/${id}`);
  }

  ticket(id: string): Promise<ShownTicket> {
    return this.line.get(`/v1/tickets/${id}`);
  }

  gateway(): Promise<GatewayHealth> {
    return this.line.get('/v1/gateway');
  }

  /** Waits until a reservation has finished, or is itself waiting for the payer. */
  async untilAtRest(shown: ShownReservation): Promise<ShownReservation> {
    if (shown.execution.status !== 'RUNNING') return shown;
    const look = async (): Promise<ShownReservation | false> => {
      const now = await this.reservation(shown.id);
      return now.execution.status !== 'RUNNING' && now;
    };
    return until(`reservation ${shown.id} to come to rest`, look, 500);
  }

  async cancel(id: string, { isAsync = false } = {}): Promise<void> {
    const { body } = await this.line.ask<ShownReservation>([200], (api) =>
      api.post(`/v1/reservations/${id}/cancel`, {}, isAsync ? { Prefer: 'respond-async' } : {}),
    );
    this.told.cancellations.push(id);
    if (body.execution.status !== 'RUNNING') this.#released.push(id);
  }

  /** The attendant hands the money back if it is refused. */
  async payAtGate(reservationId: string): Promise<void> {
    const payment = { method: 'cash', amountMinor: PRICE_MINOR };
    const headers = { 'Idempotency-Key': randomUUID() };
    const { status } = await this.line.ask<object>([200, 201, 409], (api) =>
      api.post(`/v1/reservations/${reservationId}/gate-payments`, payment, headers),
    );
    if (status !== 409) this.told.gatePayments.push({ reservationId, amountMinor: PRICE_MINOR });
  }

  /** As an outside provider, which reports each transaction under one message id. */
  async postPayment(key: string, messageId: string = randomUUID()): Promise<void> {
    const data = { transactionId: messageId, amountMinor: PRICE_MINOR, currency: 'EUR' };
    const { body } = await this.line.ask<{ matched: string[]; duplicate: boolean }>([200], (api) =>
      api.postEvent(this.eventsSecret, { name: 'payment.confirmed', key, data }, messageId),
    );
    this.told.events.push({ messageId, key, amountMinor: PRICE_MINOR, ...body });
  }

  async openTicket(reservationId: string, refundMinor: number): Promise<ShownTicket> {
    const request = { subject: 'The barrier did not open', reservationId, refundMinor };
    const headers = { 'Idempotency-Key': randomUUID() };
    const { body } = await this.line.ask<ShownTicket>([202], (api) =>
      api.post('/v1/tickets', request, headers),
    );
    this.told.tickets.push(body.id);
    return body;
  }

  async decide(ticketId: string, { name, key }: Approver, decision: 'approved' | 'rejected'): Promise<void> {
    const { status, body } = await this.line.ask<ShownTicket & { ticketStatus?: ShownTicket['status'] }>(
      [200, 409],
      (api) => api.post(`/v1/tickets/${ticketId}/decisions`, { decision }),
      key,
    );
    const isAccepted = status === 200;
    this.told.decisions.push({
      ticketId,
      approver: name,
      isAccepted,
      status: body.ticketStatus ?? body.status,
    });
  }
}
