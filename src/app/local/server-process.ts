import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { open, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { StartupError } from '../startup-error.js';
import type { EngineFolder } from './engine-folder.js';
import { endProcess, inspectProcess, killProcess } from './processes.js';
import { complaintIn } from './run.js';

export interface ServerProcess {
  pid: number;
  /** Shuts the server down in good order. Safe to repeat. */
  stop(): Promise<void>;
  /** `kill -9`. A new start on the same data folder recovers. */
  kill(): Promise<void>;
}

export interface Launch {
  program: string;
  args: string[];
  env?: NodeJS.ProcessEnv;
  user?: { uid: number; gid: number };
  /** Open files that the server inherits, from descriptor 3 on. */
  files?: number[];
}

export interface ServerPlan<Details> {
  name: string;
  folder: EngineFolder;
  /** Called for each attempt, so that a port lost to another process can be chosen again. */
  prepare(attempt: number): Promise<Launch & { details: Details }>;
  /** The log line that announces readiness. An answer on the port could come from someone else's server. */
  readyWhen: RegExp;
  /** Log lines of failures that another attempt can get past. */
  retryWhen: RegExp;
}

const MAX_ATTEMPTS = 20;
const START_LIMIT_MS = 180_000;

/** Starts a server that cannot outlive this process, and gives its folder up when it ends. */
export async function startServer<Details>(plan: ServerPlan<Details>): Promise<ServerProcess & Details> {
  const logPath = join(plan.folder.path, 'server.log');
  for (let attempt = 1; ; attempt++) {
    const launch = await plan.prepare(attempt);
    const { child, pid, exited, logSoFar } = await launchGuarded(launch, logPath);
    const identity = (await inspectProcess(pid))?.identity ?? '';
    await plan.folder.recordServer(identity);

    const deadline = performance.now() + START_LIMIT_MS;
    while (child.exitCode === null && child.signalCode === null && performance.now() < deadline) {
      if (plan.readyWhen.test(await logSoFar())) {
        const ended = exited.then(() => plan.folder.release());
        return {
          ...launch.details,
          pid,
          stop: () => endProcess(identity, 'SIGINT').then(() => ended),
          kill: () => killProcess(identity).then(() => ended),
        };
      }
      await sleep(25);
    }

    await killProcess(identity);
    const log = await logSoFar();
    if (attempt === MAX_ATTEMPTS || !plan.retryWhen.test(log)) {
      throw new StartupError(`${plan.name} did not start: ${complaintIn(log)} (see ${logPath})`);
    }
    await sleep(100 * attempt);
  }
}

export interface Launched {
  child: ChildProcess;
  pid: number;
  exited: Promise<unknown>;
  logSoFar: () => Promise<string>;
}

/** Runs a program that is interrupted when this process ends, with its output appended to the log. */
export async function launchGuarded(launch: Launch, logPath: string): Promise<Launched> {
  const log = await open(logPath, 'a', 0o600);
  try {
    const { size: earlierBytes } = await log.stat();
    const child = spawn(launch.program, launch.args, {
      ...launch.user,
      cwd: '/',
      // The service's secrets, and its TEMPORAL_* and PG* settings, are not for these servers.
      env: { PATH: process.env.PATH, HOME: process.env.HOME, ...launch.env },
      stdio: ['ignore', log.fd, log.fd, ...(launch.files ?? [])],
      // Out of reach of the terminal's Ctrl-C: the service needs its engines while it shuts down.
      detached: true,
    });
    const { pid } = child;
    if (pid === undefined) {
      const [error] = (await once(child, 'error')) as [Error];
      throw new StartupError(`Cannot run ${launch.program}: ${error.message}`);
    }
    const guard = interruptWhenWeEnd(pid);
    const exited = Promise.all([once(child, 'exit').then(() => guard.kill('SIGKILL')), once(guard, 'exit')]);
    const logSoFar = async (): Promise<string> => (await readFile(logPath)).toString('utf8', earlierBytes);
    return { child, pid, exited, logSoFar };
  } finally {
    await log.close();
  }
}

/** However this process ends, `kill -9` included, the system closes the pipe that this shell waits on. */
function interruptWhenWeEnd(pid: number): ChildProcess {
  return spawn('/bin/sh', ['-c', 'read -r _; kill -INT "$1"', 'holdfast-guard', String(pid)], {
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
}
