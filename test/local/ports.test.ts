import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { assertPortFree, freePort } from '../../src/app/local/ports.js';
import { startPostgres } from '../../src/app/local/postgres.js';
import { startTemporal } from '../../src/app/local/temporal.js';
import { createScratchFolder } from '../support/engines.js';

async function takePort() {
  const server = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return (server.address() as AddressInfo).port;
}

test('a taken port gets one line that names the setting to change', async () => {
  const port = await takePort();

  await expect(assertPortFree('127.0.0.1', port, 'SANDBOX_PORT')).rejects.toMatchObject({
    name: 'StartupError',
    message: `Port ${port} on 127.0.0.1 is already in use. Stop what is using it, or set SANDBOX_PORT to another port.`,
  });
});

test('a preferred port that is taken gives way to a free one', async () => {
  const port = await takePort();

  expect(await freePort(port)).not.toBe(port);
});

test.each([
  ['PostgreSQL', startPostgres],
  ['Temporal', startTemporal],
])('%s refuses a taken port, then starts on another', async (_, start) => {
  const dataDir = await createScratchFolder();
  const port = await takePort();

  await expect(start({ dataDir, port })).rejects.toThrow(`Port ${port} on 127.0.0.1 is already in use.`);

  await (await start({ dataDir, port: await freePort() })).stop();
});
