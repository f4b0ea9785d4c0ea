import { expect, test } from 'vitest';
import { adoptAdminKey, createKey, findCaller, revokeKey } from '../../src/domain/access/keys.js';
import { migratedDatabase } from '../support/database.js';

type Keyring = Awaited<ReturnType<typeof migratedDatabase>>;

async function working({ db }: Keyring, ...keys: string[]) {
  const callers = await Promise.all(keys.map((key) => findCaller(db, key)));
  return keys.filter((_, index) => callers[index]);
}

test('the configured admin key is the one that works, also when the setting is rolled back', async () => {
  const keyring = await migratedDatabase();

  for (const key of ['first', 'second', 'first', 'first']) {
    expect(await adoptAdminKey(keyring, key)).toBe(true);
    expect(await working(keyring, 'first', 'second')).toEqual([key]);
  }
});

test('a configured key that a person revoked stays revoked, and takes no other with it', async () => {
  const keyring = await migratedDatabase();
  await adoptAdminKey(keyring, 'leaked');
  const leaked = await findCaller(keyring.db, 'leaked');
  await adoptAdminKey(keyring, 'current');
  await revokeKey(keyring, leaked!.id);

  expect(await adoptAdminKey(keyring, 'leaked')).toBe(false);

  expect(await working(keyring, 'leaked', 'current')).toEqual(['current']);
});

test('keys looked up together each get their own holder, and a revocation counts at once', async () => {
  const keyring = await migratedDatabase();
  const gate = await createKey(keyring, { name: 'booth', role: 'gate' });
  const finance = await createKey(keyring, { name: 'accounts', role: 'finance' });

  const callers = await Promise.all(
    [finance.key, 'wrong', gate.key, finance.key].map((key) => findCaller(keyring.db, key)),
  );
  await revokeKey(keyring, gate.id);

  expect(callers.map((caller) => caller?.role)).toEqual(['finance', undefined, 'gate', 'finance']);
  expect(await working(keyring, gate.key, finance.key)).toEqual([finance.key]);
});
