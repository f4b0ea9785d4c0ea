import { get } from 'node:http';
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
    let trouble: string | undefined = 'not asked';
    while (child.exitCode === null && child.signalCode === null && performance.now() < deadline) {
      trouble = await probe(readyUrl);
      if (trouble === undefined) return;
      await sleep(50);
    }
    await end('SIGKILL');
    const complaint = complaintIn(await logSoFar());
    throw new StartupError(`${args.join(' ')} did not start: ${complaint} (${readyUrl}: ${trouble})`);
  }

  return { pid, logPath, ready: untilReady(), kill: () => end('SIGKILL'), stop: () => end('SIGTERM') };
}

/** Says what is wrong, if anything. Not with `fetch`, which refuses some ports and pools its connections. */
function probe(url: string): Promise<string | undefined> {
  return new Promise((resolve) => {
    get(url, { agent: false, signal: AbortSignal.timeout(10_000) }, (response) => {
      const { statusCode } = response.resume();
      resolve(statusCode === 200 ? undefined : `status ${statusCode}`);
    }).on('error', ({ message }) => resolve(message));
  });
}
