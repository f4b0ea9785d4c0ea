import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { Reply } from '../../src/app/local/api-client.js';

export function median(values: number[]): number {
  const sorted = values.toSorted((one, other) => one - other);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? NaN) + (sorted[Math.ceil(middle)] ?? NaN)) / 2;
}

export async function timeMs(call: () => Promise<unknown>): Promise<number> {
  const startedAt = performance.now();
  await call();
  return performance.now() - startedAt;
}

/** Runs each side once per round, in turn, starting from a different side each round. Returns each side's results. */
export async function alternate<Name extends string>(
  rounds: number,
  sides: Record<Name, () => Promise<number>>,
): Promise<Record<Name, number[]>> {
  const names = Object.keys(sides) as Name[];
  const results = Object.fromEntries(names.map((name) => [name, [] as number[]])) as Record<Name, number[]>;
  for (let round = 0; round < rounds; round++) {
    const first = round % names.length;
    for (const name of [...names.slice(first), ...names.slice(0, first)])
      results[name].push(await sides[name]());
  }
  return results;
}

/** Discards a first measurement: a process that idled through the others' turns has to compile its hot code again. */
export function warm(measure: () => Promise<number>): () => Promise<number> {
  return () => measure().then(measure);
}

/** A figure only counts if the work was really done. */
export function expectStatus<Body>({ status, body }: Reply<Body>, ...expected: number[]): Body {
  if (!expected.includes(status))
    throw new Error(
      `Expected ${expected.join(' or ')}, got ${status}: ${JSON.stringify(body).slice(0, 300)}`,
    );
  return body;
}

export async function residentMb(pid: number): Promise<number> {
  const { stdout } = await promisify(execFile)('ps', ['-o', 'rss=', '-p', String(pid)]);
  return Number(stdout) / 1024;
}

/** The most memory that a process was seen to hold while the work ran. */
export async function peakMbDuring(pid: number, work: Promise<unknown>): Promise<number> {
  let isDone = false;
  const done = work.finally(() => (isDone = true));
  let peak = 0;
  while (!isDone) {
    peak = Math.max(peak, await residentMb(pid).catch(() => 0));
    await Promise.race([done, sleep(200)]);
  }
  await done;
  return peak;
}
