import { Migrator, sql, type Migration } from 'kysely';
import { access } from './migrations/0001-access.js';
import { reservations } from './migrations/0002-reservations.js';
import { money } from './migrations/0003-money.js';
import { waitsAndTickets } from './migrations/0004-waits-and-tickets.js';
import { outboxAndAttention } from './migrations/0005-outbox-and-attention.js';
import { web } from './migrations/0006-web.js';
import type { Database } from './schema.js';

const SCRIPTS: Record<string, string> = {
  '0001-access': access,
  '0002-reservations': reservations,
  '0003-money': money,
  '0004-waits-and-tickets': waitsAndTickets,
  '0005-outbox-and-attention': outboxAndAttention,
  '0006-web': web,
};

/** Applies what is missing and returns its names. A lock lets several processes call this at once. */
export async function migrate(db: Database): Promise<string[]> {
  const migrations = Object.entries(SCRIPTS).map(([name, script]): [string, Migration] => [
    name,
    { up: async (tx) => void (await sql.raw(script).execute(tx)) },
  ]);
  const { error, results = [] } = await new Migrator({
    db: db.withoutPlugins(),
    provider: { getMigrations: () => Promise.resolve(Object.fromEntries(migrations)) },
  }).migrateToLatest();
  if (error) throw error instanceof Error ? error : new Error('Migration failed', { cause: error });
  return results.map(({ migrationName }) => migrationName);
}
