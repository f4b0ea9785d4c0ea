import { readdir, readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { run } from './run.js';

export interface ProcessInfo {
  pid: number;
  parentPid: number;
  name: string;
  /** Names this process alone. Its pid does not: the system hands that out again. */
  identity: string;
}

/** Describes a running process. One that has ended is not running, even if nobody has reaped it. */
export function inspectProcess(pid: number): Promise<ProcessInfo | undefined> {
  return (process.platform === 'linux' ? inspectInProc(pid) : inspectWithPs(pid)).catch(() => undefined);
}

export async function findProcess(identity: string): Promise<ProcessInfo | undefined> {
  const found = await inspectProcess(Number.parseInt(identity, 10));
  return found?.identity === identity ? found : undefined;
}

/** Asks a process to end and waits until it has, killing it if it takes too long. */
export async function endProcess(identity: string, signal: NodeJS.Signals): Promise<void> {
  await send(identity, signal);
  // A suspended process acts on no signal until it is woken.
  await send(identity, 'SIGCONT');
  if (!(await endsWithin(identity, 15_000))) await killProcess(identity);
}

/** `kill -9` of a process and its children. PostgreSQL's children leave its process group. */
export async function killProcess(identity: string): Promise<void> {
  const target = await findProcess(identity);
  if (!target) return;
  // Frozen, it can neither start another child nor tidy up after one.
  await send(identity, 'SIGSTOP');
  const everyProcess = await Promise.all((await allPids()).map(inspectProcess));
  const children = everyProcess.flatMap((other) => (other?.parentPid === target.pid ? other.identity : []));
  await Promise.all(
    [identity, ...children].map(async (doomed) => {
      await send(doomed, 'SIGKILL');
      await endsWithin(doomed, 15_000);
    }),
  );
}

async function send(identity: string, signal: NodeJS.Signals): Promise<void> {
  const target = await findProcess(identity);
  try {
    if (target) process.kill(target.pid, signal);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

async function endsWithin(identity: string, limitMs: number): Promise<boolean> {
  const deadline = performance.now() + limitMs;
  while (await findProcess(identity)) {
    if (performance.now() > deadline) return false;
    await sleep(20);
  }
  return true;
}

async function inspectInProc(pid: number): Promise<ProcessInfo | undefined> {
  const stat = await readFile(`/proc/${pid}/stat`, 'utf8');
  const nameEnd = stat.lastIndexOf(')');
  const [state, parentPid, ...rest] = stat.slice(nameEnd + 2).split(' ');
  if (state === 'Z') return undefined;
  const bootId = (await readFile('/proc/sys/kernel/random/boot_id', 'utf8')).trim();
  const startTick = rest[17];
  return {
    pid,
    parentPid: Number(parentPid),
    name: stat.slice(stat.indexOf('(') + 1, nameEnd),
    identity: `${pid}-${startTick}-${bootId}`,
  };
}

async function inspectWithPs(pid: number): Promise<ProcessInfo | undefined> {
  const env = { PATH: process.env.PATH, LC_ALL: 'C', TZ: 'UTC' };
  const line = await run('ps', ['-o', 'state=,ppid=,lstart=,comm=', '-p', String(pid)], { env });
  const [state, parentPid, ...rest] = line.split(/\s+/);
  if (state?.startsWith('Z')) return undefined;
  return {
    pid,
    parentPid: Number(parentPid),
    name: basename(rest.slice(5).join(' ')),
    identity: [pid, ...rest.slice(0, 5)].join('-'),
  };
}

async function allPids(): Promise<number[]> {
  const names =
    process.platform === 'linux' ? await readdir('/proc') : (await run('ps', ['-Ao', 'pid='])).split('\n');
  return names.map(Number).filter(Number.isInteger);
}
