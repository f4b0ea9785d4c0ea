import { onTestFinished } from 'vitest';
import { openDatabase } from '../../src/app/database.js';
import { createTestDatabase } from './engines.js';

/** A migrated database for one test, for rules that need no service around them. */
export async function migratedDatabase() {
  const { url, drop } = await createTestDatabase();
  const { db } = await openDatabase({ DATABASE_URL: url, DATABASE_POOL_SIZE: 4 });
  onTestFinished(() => db.destroy().then(drop));
  return { url, db, clock: () => new Date() };
}
