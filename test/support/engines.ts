import { randomBytes } from 'node:crypto';
import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import pg from 'pg';
import { inject } from 'vitest';
import { findTemporal } from '../../src/app/local/find-temporal.js';
import { freePort } from '../../src/app/local/ports.js';
import { startTemporal } from '../../src/app/local/temporal.js';
import { createLog } from '../../src/app/log.js';
import { useRuntime } from '../../src/app/temporal/runtime.js';

/** A new, empty database on the run's PostgreSQL. */
export async function createTestDatabase() {
  const name = `test_${randomBytes(8).toString('hex')}`;
  const server = inject('postgresUrl');
  await query(server, `create database ${name}`);
  return {
    url: new URL(`/${name}`, server).href,
    async drop() {
      await query(server, `drop database if exists ${name} with (force)`);
    },
  };
}

/**
 * A time-skipping server with a clock of its own. On a machine that cannot get that server this is
 * the dev server, and `supportsTimeSkipping` is false.
 */
export async function startTimeSkipping() {
  useRuntime(createLog('error'));
  const timeSkippingServer = inject('timeSkippingServer');
  const path = timeSkippingServer ?? (await findTemporal());
  const server = { executable: { type: 'existing-path', path }, startupTimeout: '100s' } as const;
  return timeSkippingServer
    ? TestWorkflowEnvironment.createTimeSkipping({ server })
    : TestWorkflowEnvironment.createLocal({ server });
}

/** An empty dev server, set up as `holdfast dev` runs it. */
export async function startDevServer() {
  return startTemporal({ dataDir: await createScratchFolder(), port: await freePort() });
}

/** An empty folder that is removed when the run ends. */
export function createScratchFolder() {
  return mkdtemp(join(inject('scratchFolder'), 'scratch-'));
}

/** Runs SQL on a connection of its own. */
export async function query(url: string, sql: string) {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}
