import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';
import { createScratchFolder } from '../support/engines.js';

const CLI = fileURLToPath(new URL('../../dist/src/app/cli.js', import.meta.url));
const { PATH, HOME, TMPDIR, XDG_CACHE_HOME, HOLDFAST_CACHE_DIR } = process.env;

/** Runs the built command in an empty folder and a process group of its own, with these settings and no others. */
export async function holdfast(args: string[], settings: Record<string, string> = {}) {
  return launch(process.execPath, [CLI, ...args], await createScratchFolder(), settings);
}

export function launch(program: string, args: string[], cwd: string, settings: Record<string, string>) {
  const child = spawn(program, args, {
    cwd,
    env: { PATH, HOME, TMPDIR, XDG_CACHE_HOME, HOLDFAST_CACHE_DIR, ...settings },
    stdio: ['ignore', 'pipe', 'pipe'],
    detached: true,
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.on('data', (chunk) => (output.stdout += chunk));
  child.stderr.on('data', (chunk) => (output.stderr += chunk));
  const ended = once(child, 'close').then(([code]) => ({ code: code as number | null, ...output }));
  onTestFinished(async () => {
    child.kill('SIGTERM');
    await ended;
  }, 120_000);

  return {
    pid: child.pid!,
    ended,
    /** Returns all that it has printed so far. */
    async untilPrinted(text: string) {
      await expect
        .poll(() => output.stdout.includes(text) || child.exitCode !== null, { timeout: 240_000 })
        .toBe(true);
      expect(output.stdout, output.stderr).toContain(text);
      return output.stdout;
    },
    /** A terminal sends it to the whole group. */
    pressCtrlC() {
      process.kill(-child.pid!, 'SIGINT');
      return ended;
    },
  };
}

export async function runToEnd(args: string[], settings?: Record<string, string>) {
  return (await holdfast(args, settings)).ended;
}
