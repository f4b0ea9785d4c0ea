import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { repeatChores } from '../../src/app/chores.js';
import { createLog } from '../../src/app/log.js';

test('a chore that hangs does not hold up a stop', async () => {
  const hanging = { name: 'hanging', everyMs: 1, run: () => new Promise(() => undefined) };

  await expect(repeatChores([hanging], createLog('silent'))()).resolves.toBeUndefined();
});

test('another Ctrl-C ends a process whose stop hangs', async () => {
  const script = `import { stopRequested } from './dist/src/app/shutdown.js';
    void stopRequested();
    setInterval(() => undefined, 1000);
    console.log('ready');`;
  const child = spawn(process.execPath, ['--input-type=module', '--eval', script]);
  await once(child.stdout, 'data');

  const impatience = setInterval(() => child.kill('SIGINT'), 200);
  onTestFinished(() => {
    clearInterval(impatience);
    child.kill('SIGKILL');
  });

  // Sooner than the 55 s after which it would end by itself.
  await expect.poll(() => child.exitCode, { timeout: 45_000 }).toBe(1);
});
