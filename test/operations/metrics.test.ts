import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { ApiClient } from '../../src/app/local/api-client.js';
import { HOUR_MS } from '../../src/domain/clock.js';
import { query } from '../support/engines.js';
import { app, serveOnDevServer } from '../waits/service.js';

const METRICS_TOKEN = 'a-token-for-prometheus';

serveOnDevServer({ settings: { METRICS_TOKEN } });

/** Values by series, such as `holdfast_unfinished{kind="hold"}`. */
async function scrape(url = app.url): Promise<Record<string, number>> {
  const { body } = await new ApiClient(url, METRICS_TOKEN).get<string>('/metrics');
  return Object.fromEntries(
    [...body.matchAll(/^(\w.*) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]),
  );
}

test('only the token or a staff key can read the metrics, on a worker too', async () => {
  const worker = await app.startAnother({ role: 'worker' });
  const statusWith = async (key: string) =>
    (await new ApiClient(worker.service.url, key).get('/metrics')).status;

  expect((await fetch(`${app.url}/metrics`)).status).toBe(401);
  expect(await statusWith(`${METRICS_TOKEN}x`)).toBe(401);
  expect(await statusWith((await app.newUser('app')).key)).toBe(403);
  expect(await statusWith((await app.newUser('support')).key)).toBe(200);
  expect(await statusWith(METRICS_TOKEN)).toBe(200);
  expect((await new ApiClient(app.url, METRICS_TOKEN).get('/v1/gateway')).status).toBe(401);
  await worker.service.stop();
});

test('counts outcomes, retries and requests, and logs ids but nothing personal', async () => {
  await app.sandbox.failNext('FAIL_BEFORE_CHARGE');
  const request = app.bookingRequest({ plate: 'SECRET77' });
  const headers = { 'X-Request-Id': 'request-from-the-proxy', Prefer: 'respond-async' };
  const { id } = (await app.api.post<{ id: string }>('/v1/reservations', request, headers)).body;
  await app.untilReservation(id, { status: 'COMPLETED' });
  await app.api.get('/v1/reservations?q=SECRET77');

  await expect.poll(scrape).toMatchObject({
    'holdfast_events_total{type="reservation.completed"}': 1,
    'holdfast_events_total{type="reservation.cancelled"}': 0,
    'holdfast_events_total{type="payment.try_failed"}': 1,
    'holdfast_gateway_retries_total{budget="allowed"}': 1,
    'holdfast_breaker_state{state="CLOSED"}': 1,
    'holdfast_request_duration_seconds_count{method="GET",route="/v1/reservations",status="200"}': 1,
  });
  expect(app.logs.map((line) => JSON.parse(line))).toContainEqual(
    expect.objectContaining({ requestId: 'request-from-the-proxy', reservationId: id }),
  );
  expect(app.logs.join() + Object.keys(await scrape()).join()).not.toMatch(/SECRET77|4477009/);
});

test('shows what is stuck and for how long, under the names that the alert rules use', async () => {
  const paid = await app.reserveAsync();
  await app.untilReservation(paid, { status: 'COMPLETED' });
  const waiting = await app.reserveAsync({ payment: { method: 'checkout' } });
  await app.untilReservation(waiting, { execution: { status: 'SUSPENDED' } });
  await app.sandbox.setFaults({ rates: { FAIL_BEFORE_CHARGE: 1, NOTIFICATION_FAILURE: 1 } });
  await app.untilReservation(await app.reserveAsync(), { status: 'PAYMENT_PENDING' });
  await app.sandbox.setFaults({ rates: { DOWN: 1, NOTIFICATION_FAILURE: 1 } });
  await app.api.post(`/v1/reservations/${paid}/cancel`);
  await app.postPayment('no-such-reservation');
  await expect.poll(scrape).toMatchObject({
    'holdfast_unfinished{kind="refund"}': 1,
    'holdfast_breaker_state{state="CLOSED"}': 0,
  });
  await app.restart({ role: 'api' });
  app.advanceClock(HOUR_MS);
  await app.api.get('/v1/gateway');

  const series = await scrape();
  expect(series).toMatchObject({
    'holdfast_unfinished{kind="unknown_payment"}': 1,
    'holdfast_unfinished{kind="wait"}': 1,
    'holdfast_attention_open{kind="unmatched_money"}': 1,
  });
  for (const name of [
    'holdfast_unfinished_oldest_seconds{kind="unknown_payment"}',
    'holdfast_unfinished_oldest_seconds{kind="refund"}',
    'holdfast_outbox_lag_seconds{channel="sms"}',
  ]) {
    expect(series[name], name).toBeGreaterThanOrEqual(3600);
  }

  const { groups } = parse(await readFile('deploy/alerts.yml', 'utf8'));
  const expressions = groups[0].rules.map(({ expr }: { expr: string }) => expr).join('\n');
  const selectors = [...expressions.matchAll(/(holdfast_\w+)(?:\{(\w+=)(~|"\w+"))?/g)];
  expect(selectors.length).toBeGreaterThan(10);
  for (const [, name, label = '', value = ''] of selectors) {
    const pattern = new RegExp(`^${name}\\b.*${label}${value.replace('~', '')}`);
    expect(Object.keys(series)).toContainEqual(expect.stringMatching(pattern));
  }
});

test('still answers the token while the database is away', async () => {
  const url = new URL(app.config.DATABASE_URL);
  const [name, server] = [url.pathname.slice(1), new URL('/postgres', url).href];
  await query(server, `alter database ${name} allow_connections false`);
  await query(server, `select pg_terminate_backend(pid) from pg_stat_activity where datname = '${name}'`);

  await expect.poll(scrape).toMatchObject({ holdfast_database_up: 0 });

  await query(server, `alter database ${name} allow_connections true`);
  await expect.poll(scrape).toMatchObject({ holdfast_database_up: 1 });
});
