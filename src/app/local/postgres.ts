import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { withEngineFolder } from './engine-folder.js';
import { findPostgres } from './find-postgres.js';
import { assertPortFree, freePort, LOOPBACK } from './ports.js';
import { withPostgresAccess } from './postgres-access.js';
import { inspectProcess } from './processes.js';
import { withProgress, type OnProgress } from './progress.js';
import { run } from './run.js';
import { startServer, type ServerProcess } from './server-process.js';

export interface PostgresOptions {
  /** The server keeps its data, password and log in this folder's `postgres`. */
  dataDir: string;
  /** By default any free port. */
  port?: number;
  onProgress?: OnProgress;
}

export interface LocalPostgres extends ServerProcess {
  /** Contains the password. */
  url: string;
  port: number;
}

const USER = 'holdfast';

// Durability settings keep their defaults, which are on.
const SETTINGS = [
  `--listen_addresses=${LOOPBACK}`,
  '--unix_socket_directories=',
  // Room for the pools of several API and worker processes.
  '--max_connections=300',
  '--timezone=UTC',
  // The log is read for the line that announces readiness.
  '--lc_messages=C',
  // The detail of an error quotes the row, which may hold a phone number or a plate.
  '--log_error_verbosity=terse',
];

/** Starts PostgreSQL on loopback, carrying on from whatever `dataDir` holds. */
export function startPostgres({ dataDir, port, onProgress }: PostgresOptions): Promise<LocalPostgres> {
  return withEngineFolder(dataDir, 'postgres', async (folder) => {
    const cluster = join(folder.path, 'cluster');
    const version = existsSync(cluster)
      ? Number(await readFile(join(cluster, 'data/PG_VERSION'), 'utf8'))
      : undefined;
    const bin = await findPostgres(version, onProgress);
    if (version === undefined) {
      await withProgress(onProgress, 'Creating the database', () => createCluster(bin, cluster));
    }
    const password = await readFile(join(cluster, 'password'), 'utf8');
    await removeStaleLock(join(cluster, 'data/postmaster.pid'));

    return withProgress(onProgress, 'Starting PostgreSQL', () =>
      withPostgresAccess(cluster, ({ path, user, files }) =>
        startServer({
          name: 'PostgreSQL',
          folder,
          readyWhen: /ready to accept connections/,
          // The children of a killed server hold its shared memory until they notice and leave.
          retryWhen: /Address already in use|pre-existing shared memory block/,
          async prepare() {
            if (port !== undefined) await assertPortFree(LOOPBACK, port, "PostgreSQL's port");
            const chosen = port ?? (await freePort());
            return {
              program: join(bin, 'postgres'),
              args: ['-D', join(path, 'data'), `--port=${chosen}`, ...SETTINGS],
              env: { LC_ALL: 'C' },
              user,
              files,
              details: { port: chosen, url: `postgres://${USER}:${password}@${LOOPBACK}:${chosen}/postgres` },
            };
          },
        }),
      ),
    );
  });
}

/** Works in a draft folder, so that an interrupted first start leaves no half-made cluster. */
async function createCluster(bin: string, cluster: string): Promise<void> {
  const draft = `${cluster}.draft`;
  await rm(draft, { recursive: true, force: true, maxRetries: 10 });
  await mkdir(draft, { mode: 0o700 });
  await writeFile(join(draft, 'password'), randomBytes(24).toString('hex'), { mode: 0o600 });
  await withPostgresAccess(draft, ({ path, user, files }) =>
    run(
      join(bin, 'initdb'),
      [
        `--pgdata=${join(path, 'data')}`,
        `--username=${USER}`,
        `--pwfile=${join(path, 'password')}`,
        '--auth=scram-sha-256',
        '--encoding=UTF8',
        `--locale=${process.platform === 'linux' ? 'C.UTF-8' : 'C'}`,
      ],
      { ...user, cwd: '/', env: { PATH: process.env.PATH }, stdio: ['ignore', 'pipe', 'pipe', ...files] },
    ),
  );
  await rename(draft, cluster);
}

/** PostgreSQL honours its lock while any process has that pid, even an unreaped or unrelated one. */
async function removeStaleLock(lockFile: string): Promise<void> {
  if (!existsSync(lockFile)) return;
  const holder = await inspectProcess(Number.parseInt(await readFile(lockFile, 'utf8'), 10));
  if (!holder?.name.startsWith('post')) await rm(lockFile);
}
