import { spawn, type SpawnOptions } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { StartupError } from '../startup-error.js';

/** Runs a program to its end and returns what it printed. A failure is reported in one line. */
export async function run(program: string, args: string[], options: SpawnOptions = {}): Promise<string> {
  const child = spawn(program, args, { stdio: ['ignore', 'pipe', 'pipe'], ...options });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding('utf8').on('data', (text: string) => (output += text));
  }
  await once(child, 'close').catch((error: Error) => (output = error.message));
  if (child.exitCode !== 0) throw new StartupError(`${basename(program)} failed: ${complaintIn(output)}`);
  return output.trim();
}

/** The line of a program's output that most likely says what went wrong. */
export function complaintIn(output: string): string {
  const lines = output.trim().split('\n');
  const complaint = lines.find((line) => /\b(error|fatal|panic|critical)\b/i.test(line)) ?? lines.at(-1);
  return complaint?.trim().slice(0, 300) || 'it printed nothing';
}
