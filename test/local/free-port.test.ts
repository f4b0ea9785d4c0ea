import { once } from 'node:events';
import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { freePort, LOOPBACK } from '../../src/app/local/ports.js';

test('free ports differ, skip a taken one, and lie below those that the system hands out by itself', async () => {
  const taken = await freePort();
  const server = createServer().listen(taken, LOOPBACK);
  onTestFinished(() => void server.close());
  await once(server, 'listening');

  const ports = [await freePort(taken)];
  while (ports.length < 100) ports.push(await freePort());

  expect(new Set(ports.slice(0, 10)).size).toBe(10);
  expect(ports).not.toContain(taken);
  expect(Math.max(...ports)).toBeLessThan(32_768);
});
