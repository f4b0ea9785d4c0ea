import { chmod, mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../src/app/local/ports.js';
import { startPostgres, type PostgresOptions } from '../../src/app/local/postgres.js';
import { createScratchFolder, query } from '../support/engines.js';

async function start(options: PostgresOptions) {
  const postgres = await startPostgres(options);
  onTestFinished(postgres.stop);
  return postgres;
}

test.each(['stop', 'kill'] as const)('committed rows are there, at the same URL, after a %s', async (end) => {
  const dataDir = await createScratchFolder();
  const first = await start({ dataDir, port: await freePort() });
  await query(first.url, "create table lots as select 'north' as id");

  await first[end]();
  await expect(query(first.url, 'select 1')).rejects.toThrow('ECONNREFUSED');
  await start({ dataDir, port: first.port });

  expect(await query(first.url, 'select id from lots')).toEqual([{ id: 'north' }]);
});

test("a stale lock is removed, and the stranger who now has the old server's pid is left alone", async () => {
  const dataDir = await createScratchFolder();
  const first = await start({ dataDir });
  await first.kill();
  for (const name of ['postgres/cluster/data/postmaster.pid', 'postgres/server-process']) {
    const text = await readFile(join(dataDir, name), 'utf8');
    await writeFile(join(dataDir, name), text.replace(String(first.pid), String(process.pid)));
  }

  const second = await start({ dataDir });

  expect(await query(second.url, 'select 1 as up')).toEqual([{ up: 1 }]);
});

test('it starts below a folder that only we may enter, even for root, and leaves that folder shut', async () => {
  const home = join(await createScratchFolder(), "it's private");
  await mkdir(home);
  await chmod(home, 0o700);

  const { url } = await start({ dataDir: join(home, 'data') });

  await query(url, 'create extension btree_gist; checkpoint');
  expect(await stat(home)).toMatchObject({ mode: 0o40700, uid: process.getuid?.() });
});

test('it is durable, listens on loopback only and wants its password', async () => {
  const { url } = await start({ dataDir: await createScratchFolder() });

  const settings = await query(url, 'select name, setting from pg_settings');
  expect(Object.fromEntries(settings.map(({ name, setting }) => [name, setting]))).toMatchObject({
    fsync: 'on',
    synchronous_commit: 'on',
    full_page_writes: 'on',
    listen_addresses: '127.0.0.1',
    unix_socket_directories: '',
  });
  const wrong = Object.assign(new URL(url), { password: 'wrong' });
  await expect(query(wrong.href, 'select 1')).rejects.toThrow('password authentication failed');
});
