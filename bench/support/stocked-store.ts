import { until } from '../../src/app/chaos/pacing.js';
import { ApiClient } from '../../src/app/local/api-client.js';
import { expectStatus } from './measure.js';
import { fillStore, type StoreSize } from './fill-store.js';
import type { Rig } from './rig.js';
import { Side } from './side.js';

/** A service whose store has been in use for a long time. */
export interface StockedStore extends StoreSize {
  side: Side;
  admin: ApiClient;
  manager: ApiClient;
  /** The admin's console session. */
  cookie: string;
  eventsSecret: string;
}

export async function stockStore(rig: Rig, name: string, size: StoreSize): Promise<StockedStore> {
  const side = await Side.start(rig, name);
  const admin = side.service.api;
  await side.putLot('main', size.spots);
  await side.takeWebhooks();
  const { key } = expectStatus(
    await admin.post<{ key: string }>('/v1/keys', {
      name: 'manager',
      role: 'manager',
      email: 'manager@example.com',
    }),
    201,
  );
  const store = {
    ...size,
    side,
    admin,
    manager: new ApiClient(admin.url, key),
    cookie: await signIn(admin),
    eventsSecret: rig.environment.EVENTS_WEBHOOK_SECRET,
  };

  const reservationId = expectStatus(await side.book(), 201).id;
  const ticketId = await openTicket(store);
  expectStatus(await store.manager.post(`/v1/tickets/${ticketId}/decisions`, { decision: 'approved' }), 200);
  await untilIdle(rig, side);
  await fillStore(side.db, size, { reservationId, ticketId });
  return store;
}

async function signIn(admin: ApiClient): Promise<string> {
  const form = new URLSearchParams({ intent: 'signIn', key: admin.key }).toString();
  const reply = await admin.send('POST', '/console/sign-in', form, {
    'Content-Type': 'application/x-www-form-urlencoded',
  });
  expectStatus(reply, 303);
  return reply.headers['set-cookie']?.[0]?.split(';')[0] ?? '';
}

export async function openTicket({ admin }: StockedStore, refund: object = {}): Promise<string> {
  const request = {
    subject: 'The barrier stayed shut',
    customer: { email: 'driver@example.com' },
    ...refund,
  };
  return expectStatus(await admin.post<{ id: string }>('/v1/tickets', request), 202).id;
}

/** Waits until nothing is left in the outbox or on its way from the sandbox, and no decided ticket is unfinished. */
export async function untilIdle({ sandbox }: Rig, { db }: Side): Promise<void> {
  const unfinished = [
    db.selectFrom('tickets').select('id').where('finishedAt', 'is', null).where('decidedAt', 'is not', null),
    db.selectFrom('refunds').select('id').where('status', '=', 'ORDERED'),
    db.selectFrom('outbox').select('id').where('status', '=', 'PENDING'),
  ];
  await until(
    'the service to be idle',
    async () => {
      for (const query of unfinished) if ((await query.execute()).length > 0) return false;
      return (await sandbox.counts()).pendingWebhooks === 0;
    },
    20,
  );
}
