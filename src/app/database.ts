import type { z } from 'zod';
import { MINUTE_MS } from '../domain/clock.js';
import { connectDatabase } from '../domain/db/connect.js';
import { migrate } from '../domain/db/migrate.js';
import { isDatabaseOutage } from '../domain/db/outage.js';
import type { Database } from '../domain/db/schema.js';
import { DatabaseSettings, readSettings, type Environment } from './config.js';
import { StartupError } from './startup-error.js';

/** A server that fails over without a reset would otherwise leave the relay and the sweep waiting for hours. */
export const SILENCE_LIMIT_MS = MINUTE_MS;

/** Returns the names of the migrations that were applied. They may take as long as they need. */
export async function migrateDatabase(url: string): Promise<string[]> {
  const db = connectDatabase({ url, poolSize: 1 });
  try {
    return await migrate(db);
  } catch (error) {
    const { message, code } = error as NodeJS.ErrnoException;
    const verb = isDatabaseOutage(error) ? 'reach' : 'use';
    throw new StartupError(`Cannot ${verb} the database in DATABASE_URL: ${message || code}.`, {
      cause: error,
    });
  } finally {
    await db.destroy();
  }
}

export function openPool(
  { DATABASE_URL: url, DATABASE_POOL_SIZE: poolSize }: z.infer<typeof DatabaseSettings>,
  onConnectionError?: (error: Error) => void,
): Database {
  return connectDatabase({ url, poolSize, onConnectionError, silenceLimitMs: SILENCE_LIMIT_MS });
}

/** For commands that do one thing and exit. */
export async function withDatabase<T>(
  environment: Environment,
  work: (db: Database) => Promise<T>,
): Promise<T> {
  const settings = readSettings(DatabaseSettings, environment);
  await migrateDatabase(settings.DATABASE_URL);
  const db = openPool(settings);
  try {
    return await work(db);
  } finally {
    await db.destroy();
  }
}
