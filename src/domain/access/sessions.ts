import { after, HOUR_MS } from '../clock.js';
import { newSecret, sha256 } from '../ids.js';
import type { Store } from '../store.js';
import type { Caller } from './keys.js';

/** One long shift. Use does not extend it. */
export const SESSION_MS = 12 * HOUR_MS;

/** Returns the session's token. Only its hash is stored. */
export async function startSession({ db, clock }: Store, caller: Caller): Promise<string> {
  const [token, now] = [newSecret(), clock()];
  await db.deleteFrom('sessions').where('expiresAt', '<=', now).execute();
  await db
    .insertInto('sessions')
    .values({ tokenHash: sha256(token), keyId: caller.id, expiresAt: after(now, SESSION_MS) })
    .execute();
  return token;
}

/** The key is read every time, so revoking it ends its sessions at once, in every process. */
export function findSessionCaller({ db, clock }: Store, token: string): Promise<Caller | undefined> {
  return db
    .selectFrom('sessions')
    .innerJoin('apiKeys', 'apiKeys.id', 'sessions.keyId')
    .select(['id', 'name', 'role', 'email'])
    .where('tokenHash', '=', sha256(token))
    .where('expiresAt', '>', clock())
    .where('revokedAt', 'is', null)
    .executeTakeFirst();
}

export async function endSession({ db }: Store, token: string): Promise<void> {
  await db.deleteFrom('sessions').where('tokenHash', '=', sha256(token)).execute();
}
