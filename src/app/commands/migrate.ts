import type { Environment } from '../config.js';
import { withDatabase } from '../database.js';
import { withDevDefaults } from '../local/dev-settings.js';

export async function migrate(environment: Environment): Promise<void> {
  const applied = await withDatabase(await withDevDefaults(environment), (_db, names) =>
    Promise.resolve(names),
  );
  console.log(applied.length > 0 ? `Applied ${applied.join(', ')}.` : 'The database is up to date.');
}
