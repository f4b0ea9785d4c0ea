import { randomUUID } from 'node:crypto';
import { sql } from 'kysely';
import { z } from 'zod';
import { batched } from '../db/batched.js';
import type { Database } from '../db/schema.js';
import { newSecret, sha256 } from '../ids.js';
import { Email, line, word } from '../input/fields.js';
import { readPage, type Page, type PageRequest } from '../page.js';
import { notFound, Refusal } from '../refusal.js';
import type { Store } from '../store.js';
import { ROLES, type Role } from './roles.js';

export const KeyRequest = z.strictObject({
  name: line(100).refine(
    (name) => !['system', 'gateway', 'driver'].includes(name.toLowerCase()),
    'is reserved: timelines use it for others',
  ),
  role: word(ROLES),
  email: Email.optional(),
});
export type KeyRequest = z.infer<typeof KeyRequest>;

/** Whoever holds a key: a person or a program. */
export interface Caller {
  id: string;
  name: string;
  role: Role;
  email: string | null;
}

export interface KeySummary extends Caller {
  createdAt: Date;
  revokedAt: Date | null;
}

type Keyring = Pick<Store, 'db' | 'clock'>;

const CALLER = ['id', 'name', 'role', 'email'] as const;
const CONFIGURED_ADMIN = 'admin (configured)';

/** The secret is returned once. It is random enough for a plain hash to protect it. */
export async function createKey(
  { db, clock }: Keyring,
  request: KeyRequest,
): Promise<Caller & { key: string }> {
  const key = `hf_${newSecret()}`;
  const caller = await db
    .insertInto('apiKeys')
    .values({ id: randomUUID(), ...request, keyHash: sha256(key), createdAt: clock() })
    .returning(CALLER)
    .executeTakeFirstOrThrow();
  return { ...caller, key };
}

/**
 * Makes the configured secret an admin key in place of the last one, which comes back if the setting does.
 * Returns false, having changed nothing, if a person has revoked this one.
 */
export function adoptAdminKey({ db, clock }: Keyring, key: string): Promise<boolean> {
  const keyHash = sha256(key);
  return db.transaction().execute(async (tx) => {
    // Two processes with different settings must not each retire the other's key.
    await sql`lock table api_keys in share row exclusive mode`.execute(tx);
    const { revokedAt } = await tx
      .insertInto('apiKeys')
      .values({ id: randomUUID(), name: CONFIGURED_ADMIN, role: 'admin', keyHash, createdAt: clock() })
      .onConflict((conflict) =>
        conflict.column('keyHash').doUpdateSet({
          revokedAt: sql`case when not api_keys.is_replaced then api_keys.revoked_at end`,
          isReplaced: false,
        }),
      )
      .returning('revokedAt')
      .executeTakeFirstOrThrow();
    if (revokedAt) return false;
    await tx
      .updateTable('apiKeys')
      .set({ revokedAt: clock(), isReplaced: true })
      .where('name', '=', CONFIGURED_ADMIN)
      .where('keyHash', '<>', keyHash)
      .where('revokedAt', 'is', null)
      .execute();
    return true;
  });
}

export const findCaller = batched(async (db, keys: readonly string[]): Promise<(Caller | undefined)[]> => {
  const hashes = keys.map(sha256);
  const rows = await db
    .selectFrom('apiKeys')
    .select([...CALLER, 'keyHash'])
    .where('keyHash', '=', sql<string>`any(${[...new Set(hashes)]})`)
    .where('revokedAt', 'is', null)
    .execute();
  const callers = new Map(rows.map(({ keyHash, ...caller }) => [keyHash, caller]));
  return hashes.map((hash) => callers.get(hash));
});

export function listKeys(db: Database, page: PageRequest): Promise<Page<KeySummary>> {
  const rows = db.selectFrom('apiKeys').select([...CALLER, 'seq', 'createdAt', 'revokedAt']);
  return readPage(rows, page, ({ id, name, role, email, createdAt, revokedAt }) => {
    return { id, name, role, email, createdAt, revokedAt };
  });
}

export function revokeKey({ db, clock }: Keyring, id: string): Promise<KeySummary> {
  return db.transaction().execute(async (tx) => {
    const admins = await tx
      .selectFrom('apiKeys')
      .select('id')
      .where('role', '=', 'admin')
      .where('revokedAt', 'is', null)
      .orderBy('id')
      .forUpdate()
      .execute();
    if (admins.length === 1 && admins[0]?.id === id) {
      throw new Refusal('last_admin_key', 'This is the last admin key. Create another before revoking it.');
    }
    return tx
      .updateTable('apiKeys')
      .set((eb) => ({ revokedAt: eb.fn.coalesce('revokedAt', eb.val(clock())), isReplaced: false }))
      .where('id', '=', id)
      .returning([...CALLER, 'createdAt', 'revokedAt'])
      .executeTakeFirstOrThrow(() => notFound('key'));
  });
}
