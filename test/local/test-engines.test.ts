import { expect, onTestFinished, test } from 'vitest';
import { createTestDatabase, query, startTimeSkipping } from '../support/engines.js';

test('each test database starts empty and can be dropped', async () => {
  const [first, second] = await Promise.all([createTestDatabase(), createTestDatabase()]);
  onTestFinished(second.drop);

  await query(first.url, 'create table lots (id text)');
  await expect(query(second.url, 'select * from lots')).rejects.toThrow('does not exist');

  await first.drop();
  await expect(query(first.url, 'select 1')).rejects.toThrow('does not exist');
});

test("the test server's clock moves by as much as a test sleeps", async () => {
  const env = await startTimeSkipping();
  onTestFinished(() => env.teardown());
  const waitMs = env.supportsTimeSkipping ? 48 * 3_600_000 : 100;

  const before = await env.currentTimeMs();
  await env.sleep(waitMs + 10);

  expect(await env.currentTimeMs()).toBeGreaterThanOrEqual(before + waitMs);
});
