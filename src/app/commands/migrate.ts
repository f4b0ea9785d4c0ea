import { DatabaseSettings, readSettings, type Environment } from '../config.js';
import { migrateDatabase } from '../database.js';
import { withDevDefaults } from '../local/dev-settings.js';

export async function migrate(environment: Environment): Promise<void> {
  const { DATABASE_URL } = readSettings(DatabaseSettings, await withDevDefaults(environment));
  const applied = await migrateDatabase(DATABASE_URL);
  console.log(applied.length > 0 ? `Applied ${applied.join(', ')}.` : 'The database is up to date.');
}
