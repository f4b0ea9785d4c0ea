import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { clientsOf, openReceiver, openSandbox, temporaryFolder } from './harness.js';

const JOURNAL = 'sandbox-journal.jsonl';

async function spawnSandbox(dataDir: string) {
  const script = `
    const { startSandbox } = await import(process.argv[1]);
    console.log((await startSandbox({ port: 0, dataDir: process.argv[2], twilioAuthToken: 'token' })).url);`;
  const entry = new URL('../../dist/src/sandbox/index.js', import.meta.url).href;
  const child = spawn(process.execPath, ['--input-type=module', '--eval', script, entry, dataDir], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const [url] = (await once(child.stdout.setEncoding('utf8'), 'data')) as [string];
  return { child, ...clientsOf(url.trim()) };
}

test('the books, the keys and undelivered events survive kill -9', async () => {
  const dataDir = await temporaryFolder();
  const [broken, working] = [await openReceiver(), await openReceiver()];
  broken.status = 503;
  const first = await spawnSandbox(dataDir);
  await first.control.setWebhookTargets([broken.target]);
  const { id } = await first.intent();
  await first.confirm(id);
  first.child.kill('SIGKILL');
  await once(first.child, 'exit');

  const second = await openSandbox({ dataDir, stripeWebhook: working.target });

  expect(await second.control.books()).toMatchObject({ charges: [{ intentId: id }], gatewayRequests: 2 });
  expect((await second.confirm(id)).lastResponse.headers['idempotent-replayed']).toBe('true');
  await expect.poll(() => working.events()).toMatchObject([{ type: 'payment_intent.succeeded' }]);
});

test('a torn last line is dropped, and what is written after it is kept', async () => {
  const first = await openSandbox();
  const { dataDir } = first;
  await first.paid('r1');
  await first.close();
  await appendFile(join(dataDir, JOURNAL), '[["charges",{"id":"ch_');

  const second = await openSandbox({ dataDir });
  await second.paid('r2');
  await second.close();

  const { charges } = await (await openSandbox({ dataDir })).control.books();
  expect(charges).toMatchObject([{ reservationId: 'r1' }, { reservationId: 'r2' }]);
});

test('books damaged anywhere else stop the start, and the file is named', async () => {
  const dataDir = await temporaryFolder();
  await writeFile(join(dataDir, JOURNAL), 'scribble\n[]\n');
  await expect(openSandbox({ dataDir })).rejects.toThrow(JOURNAL);
});

test('a taken port stops the start', async () => {
  const { url, smtpUrl } = await openSandbox();
  const taken = { code: 'EADDRINUSE' };
  await expect(openSandbox({ port: Number(new URL(url).port) })).rejects.toMatchObject(taken);
  await expect(openSandbox({ smtpPort: Number(new URL(smtpUrl).port) })).rejects.toMatchObject(taken);
});
