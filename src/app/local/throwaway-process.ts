import { setTimeout as sleep } from 'node:timers/promises';
import { StartupError } from '../startup-error.js';
import { complaintIn } from './run.js';
import { launchGuarded } from './server-process.js';

export interface ThrowawayProcess {
  pid: number;
  logPath: string;
  /** Settles once `readyUrl` answers 200. Rejects if the process ends first. */
  ready: Promise<void>;
  /** `kill -9`. The signal is sent before this returns its promise. */
  kill: () => Promise<void>;
  /** Shuts down in good order. */
  stop: () => Promise<void>;
}

export interface ThrowawayLaunch {
  /** A script for Node, and its arguments. */
  args: string[];
  env: Record<string, string>;
  logPath: string;
  readyUrl: string;
}

const START_LIMIT_MS = 180_000;
const STOP_LIMIT_MS = 30_000;

/** Runs one of our own servers as a process that cannot outlive this one. */
export async function launchThrowawayProcess(launch: ThrowawayLaunch): Promise<ThrowawayProcess> {
  const { args, env, logPath, readyUrl } = launch;
  const { child, pid, exited, logSoFar } = await launchGuarded(
    { program: process.execPath, args, env },
    logPath,
  );

  async function end(signal: NodeJS.Signals): Promise<void> {
    child.kill(signal);
    const impatience = setTimeout(() => child.kill('SIGKILL'), STOP_LIMIT_MS);
    await exited.finally(() => clearTimeout(impatience));
  }

  async function untilReady(): Promise<void> {
    const deadline = performance.now() + START_LIMIT_MS;
    while (child.exitCode === null && child.signalCode === null && performance.now() < deadline) {
      if (await answersOk(readyUrl)) return;
      await sleep(50);
    }
    await end('SIGKILL');
    throw new StartupError(`${args.join(' ')} did not start: ${complaintIn(await logSoFar())}`);
  }

  return { pid, logPath, ready: untilReady(), kill: () => end('SIGKILL'), stop: () => end('SIGTERM') };
}

async function answersOk(url: string): Promise<boolean> {
  try {
    const response = await fetch(url, { signal: AbortSignal.timeout(5000) });
    await response.arrayBuffer();
    return response.ok;
  } catch {
    return false;
  }
}
