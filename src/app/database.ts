import type { z } from 'zod';
import { connectDatabase } from '../domain/db/connect.js';
import { migrate } from '../domain/db/migrate.js';
import { isDatabaseOutage } from '../domain/db/outage.js';
import type { Database } from '../domain/db/schema.js';
import { DatabaseSettings, readSettings, type Environment } from './config.js';
import { StartupError } from './startup-error.js';

/** Connects and migrates. Returns the names of the migrations that were applied. */
export async function openDatabase(
  { DATABASE_URL: url, DATABASE_POOL_SIZE: poolSize }: z.infer<typeof DatabaseSettings>,
  onConnectionError: (error: Error) => void = () => undefined,
): Promise<{ db: Database; applied: string[] }> {
  const db = connectDatabase({ url, poolSize, onConnectionError });
  try {
    return { db, applied: await migrate(db) };
  } catch (error) {
    await db.destroy();
    const { message, code } = error as NodeJS.ErrnoException;
    const verb = isDatabaseOutage(error) ? 'reach' : 'use';
    throw new StartupError(`Cannot ${verb} the database in DATABASE_URL: ${message || code}.`, {
      cause: error,
    });
  }
}

/** For commands that do one thing and exit. */
export async function withDatabase<T>(
  environment: Environment,
  work: (db: Database, applied: string[]) => Promise<T>,
): Promise<T> {
  const { db, applied } = await openDatabase(readSettings(DatabaseSettings, environment));
  try {
    return await work(db, applied);
  } finally {
    await db.destroy();
  }
}
