import { copyFile, mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { connectDatabase } from '../../domain/db/connect.js';
import { startThrowawayStack, type ThrowawayStack } from '../local/throwaway-stack.js';
import { Backlog } from './backlog.js';
import { Callers } from './callers.js';
import type { Evidence, ShownReservation, Stay } from './checker/evidence.js';
import { Line } from './line.js';
import { atMost, type Finding, type Outcome, type RunOptions } from './report.js';

/** What a run has to work with. It starts the service's processes itself. */
export interface Arena {
  stack: ThrowawayStack;
  callers: Callers;
  backlog: Backlog;
}

const SETTINGS = {
  LOG_LEVEL: 'warn',
  BREAKER_OPEN_FOR: '1s',
  SWEEP_EVERY: '5s',
  // Long enough that a slow machine neither ends a wait nor raises an item.
  PAYMENT_WAIT: '2h',
  OVERDUE_AFTER: '2h',
};

/** Plays a run on a throwaway stack, stops the faults, lets everything settle, and gathers the evidence. */
export async function inArena(
  { onProgress, logFolder }: RunOptions,
  settings: Record<string, string>,
  play: (arena: Arena) => Promise<Finding[]>,
): Promise<Outcome> {
  const stack = await startThrowawayStack({ settings: { ...SETTINGS, ...settings }, onProgress });
  const { DATABASE_URL, PUBLIC_URL, HOLDFAST_ADMIN_KEY, EVENTS_WEBHOOK_SECRET } = stack.environment;
  const db = connectDatabase({ url: DATABASE_URL, poolSize: 2 });
  const callers = new Callers(new Line([PUBLIC_URL], HOLDFAST_ADMIN_KEY), EVENTS_WEBHOOK_SECRET);
  const backlog = new Backlog(db, stack.sandbox, callers);
  try {
    const findings = await play({ stack, callers, backlog });
    await stack.sandbox.clearFaults();
    await backlog.settle(onProgress);
    findings.push(
      atMost('Runs still owed after settling', 0, (await backlog.runs()).length),
      atMost('Outbox entries left after settling', 0, await backlog.outbox()),
      atMost('Answers of 500', 0, callers.line.internalErrors),
    );
    const { faultHits, ...books } = await stack.sandbox.books();
    return { findings, faultHits, evidence: { books, ...(await askTheApi(callers)) } };
  } finally {
    callers.line.close();
    await Promise.all([db.destroy(), logFolder && keepLogs(stack.folder, logFolder)]).finally(stack.stop);
  }
}

async function askTheApi({ line, spots, told }: Callers): Promise<Omit<Evidence, 'books'>> {
  const reservations = await line.list<ShownReservation>('/v1/reservations');
  const stays = new Map<string, Stay>();
  for (const { lotId, startsAt, endsAt } of reservations) {
    const query = new URLSearchParams({ startsAt, endsAt }).toString();
    stays.set(`/v1/lots/${lotId}/availability?${query}`, { lotId, startsAt, endsAt });
  }
  const availability: Evidence['availability'] = [];
  for (const [path, stay] of stays) {
    availability.push({ ...stay, free: (await line.get<{ free: number }>(path)).free });
  }
  const tickets = await line.list<Evidence['tickets'][number]>('/v1/tickets');
  const answeredBy: Evidence['answeredBy'] = {};
  for (const { id } of tickets) {
    const { data } = await line.get<{ data: { type: string; actor: string }[] }>(
      `/v1/tickets/${id}/timeline`,
    );
    answeredBy[id] = data.flatMap(({ type, actor }) => (type === 'ticket.answered' ? actor : []));
  }
  const attention = await line.list<Evidence['attention'][number]>('/v1/attention');
  return { reservations, tickets, answeredBy, attention, availability, spots, told };
}

async function keepLogs(from: string, to: string): Promise<void> {
  await mkdir(to, { recursive: true });
  const logs = (await readdir(from)).filter((name) => name.endsWith('.log'));
  await Promise.all(logs.map((name) => copyFile(join(from, name), join(to, name))));
}
