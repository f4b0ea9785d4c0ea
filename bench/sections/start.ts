import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { freePort } from '../../src/app/local/ports.js';
import { alternate } from '../support/measure.js';
import type { Bench } from '../support/rig.js';

const CHECKOUT = fileURLToPath(new URL('../../..', import.meta.url));

/** From `npm start` to ready, once it has run before. */
export async function start({ report, rounds }: Bench): Promise<void> {
  const dataDir = await mkdtemp(join(tmpdir(), 'holdfast-bench-'));

  async function secondsToReady(): Promise<number> {
    const { PATH, HOME, HOLDFAST_CACHE_DIR } = process.env;
    const ports = { PORT: String(await freePort()), SANDBOX_PORT: String(await freePort()) };
    const env = { PATH, HOME, HOLDFAST_CACHE_DIR, HOLDFAST_DATA_DIR: dataDir, ...ports };
    const startedAt = performance.now();
    const npm = spawn('npm', ['start'], { cwd: CHECKOUT, env, stdio: ['ignore', 'pipe', 'inherit'] });
    const exited = once(npm, 'exit');
    try {
      for await (const line of createInterface(npm.stdout)) {
        if (line.startsWith('Holdfast is ready')) return (performance.now() - startedAt) / 1000;
      }
      throw new Error('npm start ended before it was ready');
    } finally {
      npm.stdout.resume();
      npm.kill();
      await exited;
    }
  }

  try {
    await secondsToReady();
    report.figure(
      'A warm npm start, to ready',
      'seconds',
      (await alternate(rounds, { warm: secondsToReady })).warm,
    );
  } finally {
    await rm(dataDir, { recursive: true });
  }
}
