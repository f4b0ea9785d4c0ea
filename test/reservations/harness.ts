import { MockActivityEnvironment } from '@temporalio/testing';
import { expect } from 'vitest';
import type { Dependencies } from '../../activities/dependencies.js';
import { createActivities } from '../../activities/index.js';
import { freePort } from '../../src/app/local/ports.js';
import { createLog } from '../../src/app/log.js';
import type { ServiceOptions } from '../../src/app/service.js';
import { useRuntime } from '../../src/app/temporal/runtime.js';
import type { TimelineType } from '../../src/domain/timeline.js';
import { startTestApp, type TestApp } from '../support/app.js';

/** The API with its relay stopped, so a booking stays `HELD` and Temporal is never called. */
export async function startAppWithoutRuns(settings?: Record<string, string>, service?: ServiceOptions) {
  const temporal = { address: `127.0.0.1:${await freePort()}` };
  // Holds that nobody begins are the point here, and no reason to turn bookings away.
  const patient = { MAX_BACKLOG_AGE: '365d', ...settings };
  const app = await startTestApp({ temporal, settings: patient, service: { ...service, role: 'api' } });
  await app.service.relay.stop();
  await app.sandbox.setWebhookTargets([]);
  return app;
}

/** Runs one try of the charge step, as a worker would. */
export function tryCharge(dependencies: Dependencies, id: string, attempt = 1) {
  useRuntime(createLog('error'));
  return new MockActivityEnvironment({ attempt }).run(createActivities(dependencies).requestPayment, id);
}

/** Stops code at one point until the test lets it go on. */
export function newGate() {
  let arrive!: () => void;
  let open!: () => void;
  const reached = new Promise<void>((resolve) => (arrive = resolve));
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { reached, open, pass: () => (arrive(), opened) };
}

export async function timelineOf(app: TestApp, id: string) {
  const { body } = await app.api.get<{ data: { type: string }[] }>(`/v1/reservations/${id}/timeline`);
  return body.data.map(({ type }) => type);
}

/** Waits until a reservation's timeline has an entry of this type. */
export async function untilNoted(app: TestApp, id: string, type: TimelineType) {
  await expect.poll(() => timelineOf(app, id)).toContain(type);
}

/** What the providers have sent to one phone or address, oldest first. */
export async function textsTo(app: TestApp, to: string | null | undefined) {
  return (await app.sandbox.books({ to: to! })).messages.map(({ body }) => body);
}

export async function holdsSpot(app: TestApp, id: string) {
  const holds = app.service.store.db.selectFrom('holds').select('spot').where('reservationId', '=', id);
  return (await holds.execute()).length > 0;
}

export async function gatewayHealth({ api }: Pick<TestApp, 'api'>) {
  return (await api.get<{ breaker: string; consecutiveFailures: number }>('/v1/gateway')).body;
}

export async function closeBreaker(app: TestApp) {
  await app.service.store.db
    .updateTable('breaker')
    .set({ state: 'CLOSED', failures: 0, blockedUntil: null })
    .execute();
}
