import { mkdir, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { expect, onTestFinished, test } from 'vitest';
import { freePort } from '../../src/app/local/ports.js';
import { startTemporal, type TemporalOptions } from '../../src/app/local/temporal.js';
import { createScratchFolder } from '../support/engines.js';

async function start(options: TemporalOptions) {
  const temporal = await startTemporal(options);
  onTestFinished(temporal.stop);
  const connection = await Connection.connect({ address: temporal.address });
  onTestFinished(() => connection.close());
  return { ...temporal, workflows: new Client({ connection }).workflow };
}

const run = { workflowId: 'kept', taskQueue: 'nobody-polls' };

test.each(['stop', 'kill'] as const)('an acknowledged run is still open after a %s', async (end) => {
  const options = { dataDir: await createScratchFolder(), port: await freePort() };
  const first = await start(options);
  await first.workflows.start('anything', run);

  await first[end]();
  const second = await start(options);

  expect((await second.workflows.getHandle('kept').describe()).status.name).toBe('RUNNING');
});

test('a first start that was cut off halfway through its schema is begun again', async () => {
  const dataDir = await createScratchFolder();
  await mkdir(join(dataDir, 'temporal/store'), { recursive: true });
  await writeFile(join(dataDir, 'temporal/store/temporal.db'), '');
  await writeFile(join(dataDir, 'temporal/store-unfinished'), '');

  const { workflows } = await start({ dataDir, port: await freePort(), tuned: false });

  expect((await workflows.start('anything', run)).workflowId).toBe('kept');
});
