import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { sql } from 'kysely';
import { inParallel, until } from '../../src/app/chaos/pacing.js';
import type { Reply } from '../../src/app/local/api-client.js';
import { freePort, LOOPBACK } from '../../src/app/local/ports.js';
import type { ServiceProcess } from '../../src/app/local/throwaway-stack.js';
import { DAY_MS, HOUR_MS } from '../../src/domain/clock.js';
import { connectDatabase } from '../../src/domain/db/connect.js';
import type { Database, Reservation } from '../../src/domain/db/schema.js';
import type { ReservationView } from '../../src/domain/reservations/view.js';
import { expectStatus } from './measure.js';
import type { Rig } from './rig.js';

export const LOT_SPOTS = 500;
export const ASYNC = { Prefer: 'respond-async' };

let bookings = 0;

/** One service under test, with its own database and task queue on the rig's servers. */
export class Side {
  private constructor(
    private readonly rig: Rig,
    readonly name: string,
    readonly service: ServiceProcess,
    readonly db: Database,
    readonly settings: Record<string, string>,
  ) {}

  static async start(
    rig: Rig,
    name: string,
    { entry, settings: extra }: { entry?: 'textbook' | 'unguarded'; settings?: Record<string, string> } = {},
  ): Promise<Side> {
    const connect = (url: string): Database => connectDatabase({ url, poolSize: 2 });
    const server = connect(rig.environment.DATABASE_URL);
    await sql`create database ${sql.id(name)}`.execute(server).finally(() => server.destroy());
    const port = await freePort();
    const settings = {
      DATABASE_URL: new URL(`/${name}`, rig.environment.DATABASE_URL).href,
      TEMPORAL_TASK_QUEUE: name,
      PUBLIC_URL: `http://${LOOPBACK}:${port}`,
      ...extra,
    };
    const script = entry && fileURLToPath(new URL(`../baselines/${entry}-service.js`, import.meta.url));
    const service = await rig.startService({ port, settings, entry: script });
    const side = new Side(rig, name, service, connect(settings.DATABASE_URL), settings);
    await side.putLot('main', LOT_SPOTS);
    return side;
  }

  async putLot(id: string, spots: number): Promise<void> {
    const names = Array.from({ length: spots }, (_, index) => `S${index}`);
    const lot = {
      name: 'Bench Garage',
      timeZone: 'Europe/Berlin',
      currency: 'EUR',
      hourlyRateMinor: 250,
      isPublic: true,
    };
    expectStatus(await this.service.api.put(`/v1/lots/${id}`, { ...lot, spots: names }), 200);
  }

  /** Points the gateway's webhooks at this side. */
  takeWebhooks(): Promise<void> {
    const secret = this.rig.environment.STRIPE_WEBHOOK_SECRET ?? '';
    return this.rig.sandbox.setWebhookTargets([{ url: `${this.service.url}/webhooks/stripe`, secret }]);
  }

  /** By default a new driver pays by card for a stay that about half the lot's spots are booked for. */
  book(fields: object = {}, headers: Record<string, string> = {}): Promise<Reply<ReservationView>> {
    const number = ++bookings;
    const request = {
      lotId: 'main',
      ...stayOnDay(20 + Math.floor(number / (LOT_SPOTS / 2))),
      plate: `BN ${number}`,
      driver: { phone: `+4477${String(number).padStart(8, '0')}` },
      payment: { method: 'card', token: 'pm_card_visa' },
      ...fields,
    };
    return this.service.api.post('/v1/reservations', request, headers);
  }

  /** Paid reservations per second, from the first request until every SMS is reported delivered and every run has closed. */
  async paidPerSecond(count: number, callers: number): Promise<number> {
    await this.takeWebhooks();
    const startedAt = new Date();
    await inParallel(count, callers, async () => expectStatus(await this.book(), 201, 202));
    const finishedAt = await this.untilFinished(startedAt, count);
    return count / ((finishedAt - startedAt.getTime()) / 1000);
  }

  /** Waits for this many bookings since an instant to be finished, and returns when the last was. */
  async untilFinished(since: Date, count: number): Promise<number> {
    const delivered = this.db
      .selectFrom('outbox')
      .select(sql<number>`count(*)::int`.as('count'))
      .where('deliveryStatus', '=', 'delivered')
      .where('createdAt', '>=', since);
    const isDone = async (): Promise<boolean> =>
      (await delivered.executeTakeFirstOrThrow()).count >= count &&
      (await this.rig.sandbox.counts()).pendingWebhooks === 0;
    await until('every SMS and webhook to be delivered', isDone, 50);
    return Math.max(Date.now(), await lastCloseMs(this.rig, this.name, since, count));
  }

  /** Judges this side's own bookings by the gateway's books: each was paid once, for its price. */
  async verifyBooks(statuses: Reservation['status'][] = ['COMPLETED']): Promise<void> {
    const reservations = await this.db
      .selectFrom('reservations')
      .select(['id', 'status', 'paymentMethod', 'amountMinor', 'paidMinor'])
      .where('plate', 'like', 'BN%')
      .execute();
    if (reservations.length === 0) throw new Error(`${this.name}: there is no booking to verify`);
    const charges = new Map<string | null, number[]>();
    for (const { reservationId, amount } of (await this.rig.sandbox.books()).charges) {
      charges.set(reservationId, [...(charges.get(reservationId) ?? []), amount]);
    }
    for (const { id, status, paymentMethod, amountMinor, paidMinor } of reservations) {
      const taken = charges.get(id) ?? [];
      const isChargedRight = isDeepStrictEqual(taken, paymentMethod === 'external' ? [] : [amountMinor]);
      if (statuses.includes(status) && isChargedRight && paidMinor === amountMinor) continue;
      throw new Error(
        `${this.name}: reservation ${id} is ${status}, and the gateway took [${taken.join(', ')}]`,
      );
    }
  }

  async stop(): Promise<void> {
    await this.db.destroy();
    await this.service.stop();
  }
}

/** Waits until Temporal lists this many runs as completed, and returns the last one's own close time. */
export async function lastCloseMs(
  { client }: Rig,
  taskQueue: string,
  since: Date,
  count: number,
): Promise<number> {
  const query = `TaskQueue = '${taskQueue}' AND StartTime >= '${since.toISOString()}' AND ExecutionStatus = 'Completed'`;
  await until('every run to close', async () => (await client.workflow.count(query)).count >= count, 250);
  let lastMs = 0;
  for await (const { closeTime } of client.workflow.list({ query, pageSize: 1000 })) {
    lastMs = Math.max(lastMs, closeTime?.getTime() ?? 0);
  }
  return lastMs;
}

/** From 09:00 to 12:00 UTC, this many days from today. */
export function stayOnDay(day: number): { startsAt: string; endsAt: string } {
  const startMs = (Math.floor(Date.now() / DAY_MS) + day) * DAY_MS + 9 * HOUR_MS;
  return { startsAt: new Date(startMs).toISOString(), endsAt: new Date(startMs + 3 * HOUR_MS).toISOString() };
}
