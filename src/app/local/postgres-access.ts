import { open, stat } from 'node:fs/promises';
import { StartupError } from '../startup-error.js';
import { isRoot } from './programs.js';
import { run } from './run.js';

/** How PostgreSQL's programs are to be run so that they can use a folder. */
export interface PostgresAccess {
  /** The folder, as those programs must spell it. */
  path: string;
  user?: { uid: number; gid: number };
  files: number[];
}

/**
 * PostgreSQL refuses to run as root, so root hands the folder to another user. That user may be shut
 * out of a folder above it, such as /root. On Linux the programs therefore inherit the folder already
 * open and name it by its descriptor, and no other folder's permissions have to change.
 */
export async function withPostgresAccess<T>(
  folder: string,
  use: (access: PostgresAccess) => Promise<T>,
): Promise<T> {
  if (!isRoot) return use({ path: folder, files: [] });

  const user = (await lookUpUser('postgres')) ?? (await lookUpUser('nobody'));
  if (!user) {
    throw new StartupError('PostgreSQL cannot run as root, and there is no user "postgres" or "nobody".');
  }
  if ((await stat(folder)).uid !== user.uid) await run('chown', ['-R', `${user.uid}:${user.gid}`, folder]);

  const opened = await open(folder);
  try {
    return await use({
      path: process.platform === 'linux' ? '/proc/self/fd/3' : folder,
      user,
      files: [opened.fd],
    });
  } finally {
    await opened.close();
  }
}

async function lookUpUser(name: string): Promise<PostgresAccess['user']> {
  try {
    return { uid: Number(await run('id', ['-u', name])), gid: Number(await run('id', ['-g', name])) };
  } catch {
    return undefined;
  }
}
