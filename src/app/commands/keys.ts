import { createKey, KeyRequest, listKeys, revokeKey, type KeySummary } from '../../domain/access/keys.js';
import { systemClock } from '../../domain/clock.js';
import { Id, parseInput } from '../../domain/input/fields.js';
import { MAX_PAGE_SIZE } from '../../domain/page.js';
import type { Environment } from '../config.js';
import { withDatabase } from '../database.js';
import { withDevDefaults } from '../local/dev-settings.js';

export async function create(environment: Environment, input: unknown): Promise<void> {
  const request = parseInput(KeyRequest, input);
  const { id, key } = await withDatabase(await withDevDefaults(environment), (db) =>
    createKey({ db, clock: systemClock }, request),
  );
  // The key alone goes to standard output, so that a script can capture it.
  console.error(`Made key ${id}. It is shown only this once:`);
  console.log(key);
}

export async function list(environment: Environment): Promise<void> {
  await withDatabase(await withDevDefaults(environment), async (db) => {
    let cursor: string | undefined;
    do {
      const page = await listKeys(db, { limit: MAX_PAGE_SIZE, cursor });
      for (const key of page.data) console.log(describe(key));
      cursor = page.nextCursor ?? undefined;
    } while (cursor);
  });
}

export async function revoke(environment: Environment, typedId: string): Promise<void> {
  const id = parseInput(Id, typedId);
  const revoked = await withDatabase(await withDevDefaults(environment), (db) =>
    revokeKey({ db, clock: systemClock }, id),
  );
  console.log(describe(revoked));
}

function describe({ id, role, name, email, revokedAt }: KeySummary): string {
  return [id, role, revokedAt ? 'revoked' : 'active', name, email ?? ''].join('\t');
}
