import { afterAll, afterEach, beforeAll } from 'vitest';
import { startTestApp, type TestApp } from '../support/app.js';
import { startDevServer } from '../support/engines.js';
import { setBreaker, visitor } from './visitor.js';

// Importing this gives a test file one service with a public lot, and visitors to it.
export let temporal: Awaited<ReturnType<typeof startDevServer>>;
export let app: TestApp;
let addresses = 0;

beforeAll(async () => {
  temporal = await startDevServer();
  app = await startTestApp({
    temporal,
    settings: { TRUST_PROXY: '1', GATEWAY_TIMEOUT: '30s', RATE_LIMIT_FAILURES: '3' },
  });
  await app.putLot('main', { spots: 400, isPublic: true });
});

afterEach(() => setBreaker(app, 'CLOSED'));

afterAll(async () => {
  await app.stop();
  await temporal.stop();
});

export const from = (address: string, url = app.url) => visitor(url, { 'X-Forwarded-For': address });
export const stranger = (url?: string) => from(`192.0.2.${++addresses}`, url);
export const staff = async (role: Parameters<TestApp['newUser']>[0]) =>
  stranger().signIn((await app.newUser(role)).key);
export const statuses = (answers: { status: number }[]) => answers.map(({ status }) => status).sort();
export const times = <T>(length: number, make: (index: number) => T) =>
  Array.from({ length }, (_, index) => make(index));
export const search = async (q: string) =>
  (await app.api.get<{ data: { id: string }[] }>(`/v1/reservations?q=${q}`)).body.data;

export const lotForm = (id: string, spots: string) => ({
  intent: 'save',
  id,
  spots,
  name: 'Typed Garage',
  timeZone: 'Europe/Berlin',
  currency: 'EUR',
  hourlyRateMinor: '5',
  freeCancellationMinutes: '0',
  cancellationFeePercent: '100',
  anonymousSharePercent: '25',
});

export async function openTicket(reservationId?: string) {
  const ticket = { subject: 'Refund', customer: { email: 'driver@example.com' }, reservationId };
  return (await app.api.post<{ id: string }>('/v1/tickets', ticket)).body.id;
}
