import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { freePort } from '../../src/app/local/ports.js';
import { createScratchFolder } from '../support/engines.js';
import { launch } from './harness.js';

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
const readme = readFileSync(`${CHECKOUT}/README.md`, 'utf8');
const [start, book, checks] = [...readme.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block!);

function paste(commands: string, settings: Record<string, string> = {}) {
  return launch('bash', ['-ec', commands], CHECKOUT, settings);
}

test("the README's commands start the stack, book a spot and show the charge", async () => {
  const [port, sandboxPort] = await Promise.all([freePort(), freePort()]);
  const settings = {
    PORT: `${port}`,
    SANDBOX_PORT: `${sandboxPort}`,
    HOLDFAST_DATA_DIR: await createScratchFolder(),
  };
  const stack = paste(`exec ${start}`, settings);
  await stack.untilPrinted('Holdfast is ready');

  const { code, stdout } = await paste(book!, settings).ended;

  expect(code).toBe(0);
  const id = /^\{"id":"([^"]+)"/.exec(stdout)![1];
  const read = (url: string, key = '') =>
    fetch(url, { headers: { Authorization: `Bearer ${key}` } }).then((reply) => reply.json());
  const adminKey = /Admin key\s+(\S+)/.exec(await stack.untilPrinted('pm_card_visa'))![1];
  await expect
    .poll(() => read(`http://127.0.0.1:${port}/v1/reservations/${id}`, adminKey))
    .toMatchObject({ status: 'COMPLETED', paidMinor: 750 });
  await expect
    .poll(() => read(`http://127.0.0.1:${sandboxPort}/_sandbox/books`))
    .toMatchObject({ charges: [{ reservationId: id, amount: 750 }], messages: [{ to: '+447700900123' }] });
  expect(stdout).toContain('"charges":[');
  await stack.pressCtrlC();
}, 600_000);

test("the README's chaos commands pass Holdfast and catch the naive client", async () => {
  const [tests, holdfast, naive] = checks!.split('\n');

  expect(tests).toMatch(/^npm test /);
  expect(await paste(holdfast!).ended).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('Every promise was kept'),
  });
  expect((await paste(naive!).ended).stdout).toMatch(/charged \d+ times/);
}, 900_000);
