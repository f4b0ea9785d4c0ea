import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startEngines } from '../../src/app/local/engines.js';
import { startPostgres } from '../../src/app/local/postgres.js';
import { inspectProcess } from '../../src/app/local/processes.js';
import { createScratchFolder, query } from '../support/engines.js';

async function start(dataDir: string, ui = false) {
  const engines = await startEngines({ dataDir, ui });
  onTestFinished(engines.stop);
  return engines;
}

/** Starts the engines from a process of their own, which has no signal handlers. */
async function startOwner(dataDir: string) {
  const script = `
    const { startEngines } = await import(process.argv[1]);
    const { postgres, temporal } = await startEngines({ dataDir: process.argv[2] });
    console.log(JSON.stringify({ url: postgres.url, pids: [postgres.pid, temporal.pid] }));`;
  const engines = new URL('../../dist/src/app/local/engines.js', import.meta.url).href;
  const owner = spawn(process.execPath, ['--input-type=module', '-e', script, engines, dataDir], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void owner.kill('SIGKILL'));
  const [line] = await once(owner.stdout, 'data');
  return { owner, ...(JSON.parse(line) as { url: string; pids: number[] }) };
}

async function stillRunning(pids: number[]) {
  return (await Promise.all(pids.map(inspectProcess))).filter(Boolean);
}

test('two stacks that start at the same moment each get their own ports and UI', async () => {
  const stacks = await Promise.all([1, 2].map(async () => start(await createScratchFolder(), true)));

  const places = stacks.flatMap(({ postgres, temporal }) => [postgres.port, temporal.port, temporal.uiUrl]);
  expect(new Set(places).size).toBe(6);
  for (const { temporal } of stacks) {
    expect(await (await fetch(`${temporal.uiUrl}/api/v1/namespaces`)).text()).toContain('"default"');
  }
});

test('a second stack on one data folder is refused, and the first carries on', async () => {
  const dataDir = await createScratchFolder();
  const first = await start(dataDir);

  await expect(startEngines({ dataDir })).rejects.toMatchObject({
    name: 'StartupError',
    message: expect.stringContaining(`Another Holdfast (process ${process.pid}) is using ${dataDir}.`),
  });

  expect(await stillRunning([first.postgres.pid, first.temporal.pid])).toHaveLength(2);
});

test('when one engine cannot start, the other is not left running', async () => {
  const dataDir = await createScratchFolder();
  await writeFile(join(dataDir, 'temporal'), 'a file where its folder should be');

  await expect(startEngines({ dataDir })).rejects.toThrow(/^Cannot write to .*HOLDFAST_DATA_DIR.*$/);

  // This would be refused if the first PostgreSQL still held the folder.
  await (await startPostgres({ dataDir })).stop();
});

test.each(['SIGINT', 'SIGKILL'] as const)('no engine outlives an owner that gets %s', async (signal) => {
  const { owner, pids } = await startOwner(await createScratchFolder());
  expect(await stillRunning(pids)).toHaveLength(2);

  owner.kill(signal);

  await expect.poll(() => stillRunning(pids)).toEqual([]);
});

test('engines orphaned by kill -9 are ended by the next start, which finds the data', async () => {
  const dataDir = await createScratchFolder();
  const { owner, url, pids } = await startOwner(dataDir);
  await query(url, "create table lots as select 'north' as id");
  // Frozen, they cannot act on the request to leave that follows their owner's death.
  for (const pid of pids) process.kill(pid, 'SIGSTOP');
  owner.kill('SIGKILL');
  await once(owner, 'exit');
  expect(await stillRunning(pids)).toHaveLength(2);

  const { postgres } = await start(dataDir);

  expect(await stillRunning(pids)).toEqual([]);
  expect(await query(postgres.url, 'select id from lots')).toEqual([{ id: 'north' }]);
});
