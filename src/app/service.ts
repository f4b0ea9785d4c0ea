import { setFlagsFromString } from 'node:v8';
import type { WorkerOptions } from '@temporalio/worker';
import type { Logger } from 'pino';
import { audit } from '../../activities/audit.js';
import { createActivities, type Activities } from '../../activities/index.js';
import type { Random } from '../../activities/resilience/retry-policy.js';
import { adoptAdminKey } from '../domain/access/keys.js';
import { mailNewItems } from '../domain/attention/alerts.js';
import { MINUTE_MS, SECOND_MS, systemClock, type Clock } from '../domain/clock.js';
import type { Database } from '../domain/db/schema.js';
import { eraseExpired } from '../domain/privacy/retention.js';
import { onceADay } from '../domain/schedules.js';
import { SYSTEM, transact } from '../domain/store.js';
import { assemble, type Parts } from './assemble.js';
import { repeatChores, type Chore } from './chores.js';
import type { Config } from './config.js';
import { migrateDatabase, openPool } from './database.js';
import { createApp, type AppOptions } from './http/app.js';
import { listen } from './http/listen.js';
import { createLog } from './log.js';
import { Shutdown } from './shutdown.js';
import { sweep } from './sweep.js';

export type Role = 'api' | 'worker';

export interface ServiceOptions extends Pick<AppOptions, 'sandboxUrl'> {
  /** Both by default. */
  role?: Role;
  log?: Logger;
  clock?: Clock;
  random?: Random;
  /** Replaces the worker's activities or options. */
  worker?: (activities: Activities, parts: Parts) => Partial<WorkerOptions>;
  /** Runs once the database is ready, before the first request is taken. */
  beforeServing?: (parts: Parts) => Promise<void>;
  /** Replaces the background chores. */
  chores?: (chores: Chore[]) => Chore[];
}

export interface Service extends Parts {
  url: string;
  /** Stops taking requests, finishes what is under way, and closes everything. */
  stop: () => Promise<void>;
}

/** Migrates, then starts the relay, the worker and the HTTP server. A worker alone serves only health checks and metrics. */
export async function startService(config: Config, options: ServiceOptions = {}): Promise<Service> {
  const { role, log = createLog(config.LOG_LEVEL), clock = systemClock, random = Math.random } = options;
  // On a machine with much memory, V8 would let each heap grow to four times what it holds before collecting.
  setFlagsFromString('--heap-growing-percent=100');
  const shutdown = new Shutdown();
  try {
    await migrateDatabase(config.DATABASE_URL);
    const newPool = (): Database => {
      const db = openPool(config, (err) => log.warn({ err }, 'Lost a database connection'));
      shutdown.add(() => db.destroy());
      return db;
    };
    const db = newPool();
    // Each role has a pool of its own, so that requests do not queue behind a busy worker's steps.
    const requestsDb = role ? db : newPool();
    const parts = assemble(config, { db, log, clock, random });
    shutdown.add(() => parts.engine.close());
    shutdown.add(() => parts.carriers.mailer.close());
    if (config.HOLDFAST_ADMIN_KEY && !(await adoptAdminKey(parts.store, config.HOLDFAST_ADMIN_KEY))) {
      log.warn('HOLDFAST_ADMIN_KEY has been revoked and stays so. Set a new one, or unset it');
    }
    await options.beforeServing?.(parts);

    parts.relay.start();
    shutdown.add(() => parts.relay.stop());
    if (role !== 'api') {
      // Loaded here, so that an API process does without the native module.
      const { runWorker } = await import('./temporal/worker.js');
      const activities = createActivities(parts);
      const worker = await runWorker({ ...parts, activities, options: options.worker?.(activities, parts) });
      shutdown.add(worker.stop);
    }
    const chores = choresOf(parts, role);
    shutdown.add(repeatChores(options.chores?.(chores) ?? chores, log));

    const front = { ...parts, store: { ...parts.store, db: requestsDb } };
    const server = await listen(createApp(front, { role, sandboxUrl: options.sandboxUrl }), config);
    shutdown.add(server.close);
    return { ...parts, url: server.url, stop: () => shutdown.run() };
  } catch (error) {
    await shutdown.run();
    throw error;
  }
}

function choresOf(parts: Parts, role: Role | undefined): Chore[] {
  const { config, store } = parts;
  const everywhere: Chore[] = [
    // In API processes too: it is the sweep that notices when no worker is running.
    {
      name: 'sweep',
      everyMs: config.SWEEP_EVERY,
      run: () => sweep({ ...parts, overdueAfterMs: config.OVERDUE_AFTER }),
    },
    {
      name: 'alerts',
      everyMs: Math.min(config.SWEEP_EVERY, 5 * SECOND_MS),
      run: () => transact(store, SYSTEM, mailNewItems),
    },
  ];
  const inWorkers: Chore[] = [
    { name: 'audit', everyMs: 10 * MINUTE_MS, run: () => onceADay(store, 'audit', () => audit(parts)) },
  ];
  const keepForMs = config.ERASE_AFTER;
  if (keepForMs) {
    const run = (): Promise<void> => onceADay(store, 'erasure', () => eraseExpired(store, keepForMs));
    inWorkers.push({ name: 'erasure', everyMs: 10 * MINUTE_MS, run });
  }
  return role === 'api' ? everywhere : [...everywhere, ...inWorkers];
}
