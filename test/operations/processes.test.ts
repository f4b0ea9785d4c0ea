import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Config, readSettings } from '../../src/app/config.js';
import {
  startThrowawayStack,
  type ServiceProcess,
  type ThrowawayStack,
} from '../../src/app/local/throwaway-stack.js';
import { systemClock } from '../../src/domain/clock.js';
import { query } from '../support/engines.js';
import { testUser } from '../support/user.js';

let stack: ThrowawayStack;
let processes: ServiceProcess[];

beforeAll(async () => {
  stack = await startThrowawayStack({ settings: { GATEWAY_TIMEOUT: '30s' } });
  processes = await Promise.all([
    stack.startService(),
    stack.startService({ role: 'api' }),
    stack.startService({ role: 'api' }),
  ]);
}, 300_000);

afterAll(() => stack.stop());

const userOf = ({ url, api }: ServiceProcess) =>
  testUser(url, api.key, systemClock, readSettings(Config, stack.environment));

test('processes that start together on an empty database all serve, with one admin key between them', async () => {
  for (const { api } of processes) {
    expect(await api.get('/v1/keys')).toMatchObject({
      status: 200,
      body: { data: [{ role: 'admin', revokedAt: null }] },
    });
  }
  await Promise.all(processes.slice(1).map((other) => other.stop()));
});

test('a process that is stopped under load answers what it has taken, and loses nothing', async () => {
  const leaving = processes[0]!;
  const user = userOf(leaving);
  await user.putLot('main', { spots: 2000 });
  const acknowledged: string[] = [];
  const unanswered: { request: object; headers: Record<string, string> }[] = [];
  const callers = Array.from({ length: 12 }, async () => {
    for (;;) {
      const [request, headers] = [user.bookingRequest(), { 'Idempotency-Key': randomUUID() }];
      const reply = await user.api
        .post<{ id: string }>('/v1/reservations', request, headers)
        .catch(() => undefined);
      if (!reply) return unanswered.push({ request, headers });
      expect([201, 202]).toContain(reply.status);
      acknowledged.push(reply.body.id);
    }
  });
  await expect.poll(() => acknowledged.length).toBeGreaterThan(20);

  await leaving.stop();
  await Promise.all(callers);

  const log = await readFile(leaving.logPath, 'utf8');
  expect(log).toContain('"Stopped"');
  expect(log).not.toContain('"level":"error"');
  const sql = (text: string) => query(stack.environment.DATABASE_URL, text);
  const stored = await sql('select id from reservations');
  expect(stored.map(({ id }) => id).sort(), 'nothing was taken and left unanswered').toEqual(
    acknowledged.toSorted(),
  );

  const successor = userOf(await stack.startService());
  for (const { request, headers } of unanswered)
    acknowledged.push(
      (await successor.api.post<{ id: string }>('/v1/reservations', request, headers)).body.id,
    );
  const unfinished = `select from reservations where status <> 'COMPLETED' union all select from outbox where status = 'PENDING'`;
  await expect.poll(() => sql(unfinished), { timeout: 180_000 }).toEqual([]);
  const { charges, messages } = await stack.sandbox.books();
  expect(charges.map(({ reservationId }) => reservationId).sort()).toEqual(acknowledged.toSorted());
  expect(messages).toHaveLength(acknowledged.length);
}, 400_000);
