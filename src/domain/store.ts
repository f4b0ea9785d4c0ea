import type { EventEmitter } from 'node:events';
import type { Clock } from './clock.js';
import { Change, type Committed } from './change.js';
import type { Database } from './db/schema.js';
import type { Backlog } from './reservations/backlog.js';
import type { BookingLine } from './reservations/booking-line.js';

/** What every domain function stands on. */
export interface Store {
  db: Database;
  clock: Clock;
  settings: BusinessSettings;
  backlog: Backlog;
  bookingLine: BookingLine;
  /** Tells this process what it has just committed, so that nothing waits for a poll. */
  commits: EventEmitter<{ commit: [Committed] }>;
}

export interface BusinessSettings {
  publicUrl: string;
  paymentWaitMs: number;
  approvalWaitMs: number;
  alertEmail: string | undefined;
  webhookUrls: string[];
}

/** The actor in the timeline when no person or outside system asked. */
export const SYSTEM = 'system';
export const GATEWAY = 'gateway';

const DEADLOCK = '40P01';
const MAX_TRIES = 5;

/** Runs one transaction. Its timeline entries and outbox rows commit with it or not at all. */
export async function transact<T>(
  store: Store,
  actor: string,
  work: (change: Change) => Promise<T>,
): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      const { result, committed } = await store.db.transaction().execute(async (tx) => {
        const change = new Change(tx, store.clock(), actor, store.settings);
        return { result: await work(change), committed: await change.flush() };
      });
      store.commits.emit('commit', committed);
      return result;
    } catch (error) {
      const lostDeadlock = error instanceof Error && 'code' in error && error.code === DEADLOCK;
      if (!lostDeadlock || tries === MAX_TRIES) throw error;
    }
  }
}
