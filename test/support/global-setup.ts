import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';
import { findTemporal } from '../../src/app/local/find-temporal.js';
import { startPostgres } from '../../src/app/local/postgres.js';
import { run } from '../../src/app/local/run.js';
import { findTimeSkippingServer } from './find-time-skipping-server.js';

declare module 'vitest' {
  interface ProvidedContext {
    postgresUrl: string;
    scratchFolder: string;
    timeSkippingServer: string | null;
  }
}

/** Builds, fetches the programs that the tests need, and starts one PostgreSQL for the whole run. */
export default async function setUp(project: TestProject) {
  const [timeSkippingServer] = await Promise.all([
    findTimeSkippingServer(console.error).catch(doWithoutTimeSkipping),
    findTemporal(console.error),
    run(process.execPath, [join(project.config.root, 'scripts/build.js')], { stdio: 'inherit' }),
  ]);
  const scratchFolder = await mkdtemp(join(tmpdir(), 'holdfast-test-'));
  const postgres = await startPostgres({ dataDir: scratchFolder, onProgress: console.error });

  project.provide('postgresUrl', postgres.url);
  project.provide('scratchFolder', scratchFolder);
  project.provide('timeSkippingServer', timeSkippingServer);

  return async () => {
    await postgres.stop();
    await rm(scratchFolder, { recursive: true, force: true });
  };
}

function doWithoutTimeSkipping(error: Error) {
  if (process.env.CI === 'true') throw error;
  console.warn(
    `${error.message}\nTime is NOT skipped: workflow tests run on the dev server, with short waits.`,
  );
  return null;
}
