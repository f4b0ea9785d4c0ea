import { expect, onTestFinished, test } from 'vitest';
import { ApiClient } from '../../src/app/local/api-client.js';
import { freePort } from '../../src/app/local/ports.js';
import { startAppWithoutRuns } from '../reservations/harness.js';
import { createTestDatabase, query } from '../support/engines.js';
import { runToEnd } from './harness.js';

test('serve names every missing setting in one line, and never falls back to the sandbox', async () => {
  const { code, stderr } = await runToEnd(['serve'], { TWILIO_FROM: '+15005550006', SMTP_URL: ' ' });

  expect(code).toBe(1);
  const named = /^holdfast: Missing settings: (.*)\.\n$/.exec(stderr)?.[1]?.split(', ');
  expect(named?.toSorted(), stderr).toEqual([
    'DATABASE_URL',
    'EVENTS_WEBHOOK_SECRET',
    'PUBLIC_URL',
    'SMTP_URL',
    'STRIPE_SECRET_KEY',
    'STRIPE_WEBHOOK_SECRET',
    'TEMPORAL_ADDRESS',
    'TWILIO_ACCOUNT_SID',
    'TWILIO_AUTH_TOKEN',
  ]);
});

test('serve names a wrong setting without repeating its value', async () => {
  const { stderr } = await runToEnd(['serve'], { EVENTS_WEBHOOK_SECRET: 'hunter2' });

  expect(stderr).toContain('EVENTS_WEBHOOK_SECRET: must be');
  expect(stderr).not.toContain('hunter2');
});

test('migrate applies each migration once, even when two run at the same moment', async () => {
  const database = await createTestDatabase();
  onTestFinished(database.drop);

  const runs = await Promise.all([1, 2].map(() => runToEnd(['migrate'], { DATABASE_URL: database.url })));

  expect(runs.toSorted((a, b) => a.stdout.localeCompare(b.stdout))).toMatchObject([
    { code: 0, stdout: expect.stringMatching(/^Applied 0001/) },
    { code: 0, stdout: 'The database is up to date.\n' },
  ]);
  expect(await query(database.url, 'select from reservations')).toEqual([]);
});

test('migrate says in one line that it cannot reach the database, and keeps the password out', async () => {
  const DATABASE_URL = `postgres://holdfast:hunter2@127.0.0.1:${await freePort()}/holdfast`;

  const { code, stderr } = await runToEnd(['migrate'], { DATABASE_URL });

  expect(code).toBe(1);
  expect(stderr).toMatch(/^holdfast: Cannot reach the database in DATABASE_URL: .*\n$/);
  expect(stderr).not.toContain('hunter2');
});

test('keys makes a key that works within its role, is never shown again, and can be revoked', async () => {
  const app = await startAppWithoutRuns();
  onTestFinished(app.stop);
  const { DATABASE_URL } = app.config;
  const keys = (...args: string[]) => runToEnd(['keys', ...args], { DATABASE_URL });

  const made = await keys('create', '--name', 'Mobile app', '--role', 'App');
  const holder = new ApiClient(app.url, made.stdout.trim());
  expect(await holder.get('/v1/lots/main')).toMatchObject({ status: 200 });
  expect(await holder.get('/v1/keys')).toMatchObject({ status: 403 });

  const { stdout: listing } = await keys('list');
  const id = /^(\S+)\tapp\tactive\tMobile app\t$/m.exec(listing)![1]!;
  const stored = JSON.stringify(await query(DATABASE_URL, 'select * from api_keys'));
  expect(listing + stored).not.toContain(holder.key.slice(-16));

  expect(await keys('revoke', id)).toMatchObject({ code: 0, stdout: expect.stringContaining('revoked') });
  await expect.poll(() => holder.get('/v1/lots/main')).toMatchObject({ status: 401 });
});

test('keys refuses an unknown role, naming the ones there are', async () => {
  const { code, stdout, stderr } = await runToEnd(['keys', 'create', '--name', 'x', '--role', 'boss']);

  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr).toMatch(/^holdfast: role: .*manager.*\n$/);
});
