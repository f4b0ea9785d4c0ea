import { constants, existsSync } from 'node:fs';
import { access, chmod, mkdir, mkdtemp, readdir, realpath, rename, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, delimiter, join } from 'node:path';
import { StartupError } from '../startup-error.js';
import { withProgress, type OnProgress } from './progress.js';
import { run } from './run.js';

/** One place a program may come from. It answers `undefined` where it does not apply. */
export type ProgramSource = () => Promise<string | undefined>;

export const isRoot = process.getuid?.() === 0;

/** The first answer among the sources; failing that, one line with the advice and what went wrong. */
export async function findProgram(sources: ProgramSource[], advice: string): Promise<string> {
  const failures: string[] = [];
  for (const source of sources) {
    try {
      const found = await source();
      if (found) return found;
    } catch (error) {
      failures.push((error as Error).message.replaceAll(/\s+/g, ' '));
    }
  }
  throw new StartupError(failures.length > 0 ? `${advice} (${failures.join('; ')})` : advice);
}

export async function findOnPath(name: string): Promise<string | undefined> {
  for (const folder of (process.env.PATH ?? '').split(delimiter).filter(Boolean)) {
    try {
      await access(join(folder, name), constants.X_OK);
      return await realpath(folder).then((real) => join(real, name));
    } catch {
      continue;
    }
  }
  return undefined;
}

/** The `bin` folder of a conda-forge package, if it is cached or `micromamba` is there to install it. */
export async function fromCondaForge(spec: string, onProgress?: OnProgress): Promise<string | undefined> {
  const name = spec.replace('=', '-');
  if (!isCached(name) && !(await findOnPath('micromamba'))) return undefined;
  const folder = await installOnce(name, onProgress, async (target) => {
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    await run('micromamba', [
      'create',
      '--yes',
      '--quiet',
      '--prefix',
      join(target, 'env'),
      ...channel,
      spec,
    ]);
  });
  return join(folder, 'env/bin');
}

/** The Temporal SDK has no call that only downloads, so `startAndStop` runs the server once to fetch it. */
export async function fromSdkDownload(
  name: string,
  onProgress: OnProgress | undefined,
  startAndStop: (executable: { type: 'cached-download'; downloadDir: string }) => Promise<void>,
): Promise<string> {
  const folder = await installOnce(name, onProgress, async (downloadDir) => {
    await startAndStop({ type: 'cached-download', downloadDir });
    const [downloaded = name] = await readdir(downloadDir);
    await rename(join(downloadDir, downloaded), join(downloadDir, name));
  });
  return join(folder, name);
}

/**
 * The cache folder called `name`, which `install` fills the first time. Each installer works in a
 * folder of its own and publishes it with a link, so nobody sees half an install and no lock goes stale.
 */
export async function installOnce(
  name: string,
  onProgress: OnProgress | undefined,
  install: (folder: string) => Promise<void>,
): Promise<string> {
  const published = join(cacheFolder(), name);
  if (isCached(name)) return published;

  await mkdir(cacheFolder(), { recursive: true });
  const folder = await mkdtemp(`${published}.`);
  try {
    await chmod(folder, 0o755);
    await withProgress(onProgress, `Installing ${name} in ${cacheFolder()}`, () => install(folder));
    await symlink(basename(folder), published);
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    const anotherInstallerWon = isCached(name);
    if (!anotherInstallerWon) throw error;
  }
  return published;
}

export function isCached(name: string): boolean {
  return existsSync(join(cacheFolder(), name));
}

function cacheFolder(): string {
  if (process.env.HOLDFAST_CACHE_DIR) return process.env.HOLDFAST_CACHE_DIR;
  // Root runs PostgreSQL as another user, who could not reach a program under root's home.
  if (isRoot) return '/var/cache/holdfast';
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'holdfast');
}
