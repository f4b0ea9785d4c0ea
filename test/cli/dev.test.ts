import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { readdir } from 'node:fs/promises';
import { createServer, type AddressInfo } from 'node:net';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { ApiClient } from '../../src/app/local/api-client.js';
import { freePort } from '../../src/app/local/ports.js';
import { inspectProcess } from '../../src/app/local/processes.js';
import { SandboxClient } from '../../src/sandbox/client.js';
import { createScratchFolder } from '../support/engines.js';
import { holdfast, runToEnd } from './harness.js';

const execute = promisify(execFile);

async function newSettings() {
  const [port, sandboxPort] = await Promise.all([freePort(), freePort()]);
  return { PORT: `${port}`, SANDBOX_PORT: `${sandboxPort}`, HOLDFAST_DATA_DIR: await createScratchFolder() };
}

async function descendantsOf(pid: number) {
  const { stdout } = await execute('ps', ['-Ao', 'pid=,ppid=']);
  const rows = stdout.split('\n').map((line) => line.trim().split(/\s+/).map(Number));
  const under = (parent: number): number[] =>
    rows.flatMap(([child, parentPid]) => (parentPid === parent ? [child!, ...under(child!)] : []));
  return running(under(pid));
}

async function running(pids: number[]) {
  return (await Promise.all(pids.map(inspectProcess))).filter((info) => info !== undefined);
}

test('the printed curl books a spot, Ctrl-C leaves no process, and the data survives a restart', async () => {
  const settings = await newSettings();
  const sandbox = new SandboxClient(`http://127.0.0.1:${settings.SANDBOX_PORT}`);
  const first = await holdfast(['dev'], settings);
  const welcome = await first.untilPrinted('pm_card_visa');
  const curl = welcome.slice(welcome.indexOf('curl '));
  const api = new ApiClient(`http://127.0.0.1:${settings.PORT}`, /Admin key\s+(\S+)/.exec(welcome)![1]!);
  const pasteCurl = async () => JSON.parse((await execute('/bin/sh', ['-c', curl])).stdout);

  const { id } = await pasteCurl();

  const paid = { id, status: 'COMPLETED', paidMinor: 750 };
  const books = {
    charges: [{ reservationId: id, amount: 750 }],
    messages: [{ channel: 'sms', body: expect.stringContaining('Parking confirmed') }],
  };
  await expect.poll(async () => (await api.get(`/v1/reservations/${id}`)).body).toMatchObject(paid);
  await expect.poll(() => sandbox.books()).toMatchObject(books);
  expect(welcome).toMatch(/Starting Temporal/);
  expect((await fetch(/Temporal UI\s+(\S+)/.exec(welcome)![1]!)).status).toBe(200);

  const made = await runToEnd(['keys', 'create', '--name', 'Front gate', '--role', 'gate'], settings);
  expect(await new ApiClient(api.url, made.stdout.trim()).get('/v1/lots/demo')).toMatchObject({
    status: 200,
  });

  const children = await descendantsOf(first.pid);
  expect(children.map(({ name }) => name)).toEqual(expect.arrayContaining(['postgres', 'temporal']));
  expect(await first.pressCtrlC()).toMatchObject({ code: 0, stderr: '' });
  await expect.poll(() => running(children.map(({ pid }) => pid))).toEqual([]);

  const second = await holdfast(['dev'], settings);
  await second.untilPrinted('pm_card_visa');
  expect(await pasteCurl()).toMatchObject(paid);
  expect(await sandbox.books()).toMatchObject(books);
}, 600_000);

test('Ctrl-C during start-up leaves no process, and does not announce a stack that is going away', async () => {
  const dev = await holdfast(['dev'], await newSettings());
  await dev.untilPrinted('Starting Temporal');
  await expect
    .poll(() => descendantsOf(dev.pid))
    .toContainEqual(expect.objectContaining({ name: 'temporal' }));
  const children = await descendantsOf(dev.pid);

  const { code, stdout, stderr } = await dev.pressCtrlC();

  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout.split('Stopping')[1]).not.toContain('Holdfast is ready');
  await expect.poll(() => running(children.map(({ pid }) => pid))).toEqual([]);
}, 300_000);

async function expectOneLine(changed: Record<string, string>, line: RegExp) {
  const settings = { ...(await newSettings()), ...changed };

  const { code, stdout, stderr } = await runToEnd(['dev'], settings);

  expect({ code, stdout }).toEqual({ code: 1, stdout: '' });
  expect(stderr.trimEnd().split('\n')).toEqual([expect.stringMatching(line)]);
  expect(await readdir(settings.HOLDFAST_DATA_DIR)).toEqual([]);
}

test.each(['PORT', 'SANDBOX_PORT'])('a taken %s gets one line, before anything starts', async (name) => {
  const squatter = createServer().listen(0, '127.0.0.1');
  await once(squatter, 'listening');
  onTestFinished(() => void squatter.close());
  const { port } = squatter.address() as AddressInfo;

  await expectOneLine({ [name]: `${port}` }, new RegExp(`Port ${port} .* already in use.* set ${name} `));
});

test('a wrong setting gets one line, before anything starts', async () => {
  const port = `${await freePort()}`;

  await expectOneLine({ PAYMENT_WAIT: 'soon' }, /PAYMENT_WAIT: must be a duration/);
  await expectOneLine({ PORT: port, SANDBOX_PORT: port }, /PORT and SANDBOX_PORT/);
});
