import { randomUUID } from 'node:crypto';
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { StartupError } from '../startup-error.js';
import { endProcess, findProcess, inspectProcess } from './processes.js';

/** The folder that holds one engine's data and log, claimed for this process alone. */
export interface EngineFolder {
  path: string;
  /** Notes the server's identity, so that a later start can end it if it outlives us. */
  recordServer(identity: string): Promise<void>;
  release(): Promise<void>;
}

/** Runs `start` in the folder `<dataDir>/<engine>`, which stays claimed unless that fails. */
export async function withEngineFolder<T>(
  dataDir: string,
  engine: string,
  start: (folder: EngineFolder) => Promise<T>,
): Promise<T> {
  const folder = await claim(dataDir, engine);
  try {
    return await start(folder);
  } catch (error) {
    await folder.release();
    throw error;
  }
}

/** Refuses if the folder has a living owner, and ends any server that a dead one left running. */
async function claim(dataDir: string, engine: string): Promise<EngineFolder> {
  const path = resolve(dataDir, engine);
  const claims = join(path, 'claims');
  const ourClaim = `${(await inspectProcess(process.pid))?.identity}.${randomUUID()}`;
  const serverRecord = join(path, 'server-process');
  const release = (): Promise<void> => rm(join(claims, ourClaim), { force: true });

  try {
    await mkdir(claims, { recursive: true, mode: 0o700 });
    await writeFile(join(claims, ourClaim), '');
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new StartupError(`Cannot write to ${path} (${code}). Set HOLDFAST_DATA_DIR to a folder of yours.`);
  }

  // Everyone writes a claim before reading the others, so of two rivals at least one sees the other.
  for (const other of await readdir(claims)) {
    if (other === ourClaim) continue;
    const owner = await findProcess(other.slice(0, other.lastIndexOf('.')));
    if (owner) {
      await release();
      throw new StartupError(
        `Another Holdfast (process ${owner.pid}) is using ${resolve(dataDir)}. Stop it, or set HOLDFAST_DATA_DIR to another folder.`,
      );
    }
    await rm(join(claims, other), { force: true });
  }

  const orphan = await readFile(serverRecord, 'utf8').catch(() => undefined);
  if (orphan) await endProcess(orphan, 'SIGINT');

  return { path, release, recordServer: (identity) => writeFile(serverRecord, identity) };
}
