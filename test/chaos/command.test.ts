import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdir } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import type { Report } from '../../src/app/chaos/report.js';
import { CLI_PATH } from '../../src/app/local/throwaway-stack.js';
import { createScratchFolder } from '../support/engines.js';

// Only ends a run that hangs.
const STANDARD_RUN_LIMIT_MS = 30 * 60_000;

function startChaos(args: string[], env: Record<string, string> = {}) {
  const child = spawn(process.execPath, [CLI_PATH, 'chaos', ...args], { env: { ...process.env, ...env } });
  onTestFinished(() => void child.kill('SIGTERM'));
  let stderr = '';
  child.stderr.on('data', (chunk) => (stderr += chunk));
  const ended = Promise.all([text(child.stdout), once(child, 'close')]).then(([stdout]) => ({
    exitCode: child.exitCode,
    stdout,
    stderr,
  }));
  return { child, ended, progress: () => stderr };
}

test('a client that retries under a new key is caught charging twice', async () => {
  const { exitCode, stdout } = await startChaos(['--run', 'naive', '--json']).ended;
  const report: Report = JSON.parse(stdout);

  expect(exitCode).toBe(1);
  expect(report).toMatchObject({ payments: 20, maxChargesPerKey: 1 });
  expect(report.maxChargesPerReservation).toBeGreaterThan(1);
  expect(report.violations).toContainEqual(expect.objectContaining({ rule: 'No double charge' }));
});

test(
  'keeps every promise through 1,000 payments of which 30% fail',
  async () => {
    const { exitCode, stdout, stderr } = await startChaos(['--json']).ended;
    expect(stdout, stderr).not.toBe('');
    const report: Report = JSON.parse(stdout);

    expect(report).toMatchObject({ seed: 1, payments: 1000, maxChargesPerReservation: 1, violations: [] });
    expect(exitCode).toBe(0);
    expect(report.reachedGateway).toBeGreaterThanOrEqual(950);
    expect(report.endStates.COMPLETED).toBe(1000);
    for (const mode of ['FAIL_BEFORE_CHARGE', 'CHARGE_THEN_TIMEOUT', 'SLOW', 'NOTIFICATION_FAILURE']) {
      expect(report.faultHits[mode], mode).toBeGreaterThan(60);
    }
  },
  STANDARD_RUN_LIMIT_MS,
);

test('Ctrl-C ends a run and leaves no folder behind', async () => {
  const TMPDIR = await createScratchFolder();
  const { child, ended, progress } = startChaos([], { TMPDIR });
  await expect.poll(progress).toContain('Starting PostgreSQL');
  expect(await readdir(TMPDIR)).toHaveLength(1);
  child.kill('SIGINT');

  expect(await ended).toMatchObject({ exitCode: 130, stdout: '' });
  expect(await readdir(TMPDIR)).toEqual([]);
});

test.each([
  [['--payments', '0'], '--payments must be a whole number from 1 to 20000'],
  [['--seed', '1.5'], '--seed must be a whole number'],
  [['--run', 'crash-points', '--payments', '5'], 'Leave out --payments'],
  [['--run', 'other'], 'Allowed choices are standard'],
])('refuses %j before it starts anything', async (args, complaint) => {
  const { exitCode, stdout, stderr } = await startChaos(args).ended;

  expect({ exitCode, stdout }).toEqual({ exitCode: 1, stdout: '' });
  expect(stderr).toContain(complaint);
  expect(stderr).not.toContain('Starting');
});
