import { onTestFinished } from 'vitest';
import { migrateDatabase, openPool } from '../../src/app/database.js';
import { createTestDatabase } from './engines.js';

/** A migrated database for one test, for rules that need no service around them. */
export async function migratedDatabase() {
  const { url, drop } = await createTestDatabase();
  await migrateDatabase(url);
  const db = openPool({ DATABASE_URL: url, DATABASE_POOL_SIZE: 4 });
  onTestFinished(() => db.destroy().then(drop));
  return { url, db, clock: () => new Date() };
}
