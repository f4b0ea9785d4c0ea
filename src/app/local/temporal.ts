import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { withEngineFolder } from './engine-folder.js';
import { findTemporal } from './find-temporal.js';
import { assertPortFree, freePort, LOOPBACK } from './ports.js';
import { withProgress, type OnProgress } from './progress.js';
import { startServer, type ServerProcess } from './server-process.js';

export interface TemporalOptions {
  /** The server keeps its store and log in this folder's `temporal`. */
  dataDir: string;
  /** By default 7233 if that is free, otherwise any free port. */
  port?: number;
  /** Serves the web UI too. Off by default. */
  ui?: boolean;
  /** `false` gives the stock dev server, for comparison. Both are durable. */
  tuned?: boolean;
  onProgress?: OnProgress;
}

export interface LocalTemporal extends ServerProcess {
  address: string;
  port: number;
  uiUrl: string | undefined;
}

const USUAL_PORT = 7233;
const USUAL_UI_PORT = 8233;

const TUNING_ARGS = [
  // One disk flush for each commit instead of several. Less than `full` could lose commits in a power cut.
  '--sqlite-pragma=journal_mode=wal',
  '--sqlite-pragma=synchronous=full',
  // On one machine, more partitions only add a forwarding hop between a task and its poller.
  '--dynamic-config-value=matching.numTaskqueueReadPartitions=1',
  '--dynamic-config-value=matching.numTaskqueueWritePartitions=1',
  '--dynamic-config-value=system.enableActivityEagerExecution=true',
  // The dev server has one shard, so this limit paces the dispatch of every task.
  '--dynamic-config-value=history.transferProcessorMaxPollRPS=1000',
];

/** Starts Temporal's dev server on loopback, carrying on from whatever `dataDir` holds. */
export function startTemporal(options: TemporalOptions): Promise<LocalTemporal> {
  const { dataDir, ui = false, tuned = true, onProgress } = options;
  return withEngineFolder(dataDir, 'temporal', async (folder) => {
    const program = await findTemporal(onProgress);
    const store = join(folder.path, 'store');
    const storeFile = join(store, 'temporal.db');
    const unfinishedMark = join(folder.path, 'store-unfinished');

    const server = await withProgress(onProgress, 'Starting Temporal', () =>
      startServer({
        name: 'Temporal',
        folder,
        readyWhen: /Server:\s+\S+:\d+/,
        retryWhen: /address already in use/,
        async prepare(attempt) {
          // The server writes its schema only into a new file, so half a schema has to go.
          if (existsSync(unfinishedMark) || !existsSync(storeFile)) {
            await writeFile(unfinishedMark, '');
            await rm(store, { recursive: true, force: true });
            await mkdir(store);
          }
          const { port, uiPort } = await choosePorts(options.port, attempt);
          return {
            program,
            args: [
              ...['server', 'start-dev', '--log-level=error', `--db-filename=${storeFile}`],
              ...[`--ip=${LOOPBACK}`, `--port=${port}`, ui ? `--ui-port=${uiPort}` : '--headless'],
              ...(tuned ? TUNING_ARGS : []),
            ],
            env: { TEMPORAL_VERSION_CHECK_DISABLED: '1', ...(tuned && { GOGC: '400' }) },
            details: {
              port,
              address: `${LOOPBACK}:${port}`,
              uiUrl: ui ? `http://${LOOPBACK}:${uiPort}` : undefined,
            },
          };
        },
      }),
    );
    await rm(unfinishedMark, { force: true });
    return server;
  });
}

async function choosePorts(
  requested: number | undefined,
  attempt: number,
): Promise<{ port: number; uiPort: number }> {
  if (requested !== undefined) await assertPortFree(LOOPBACK, requested, "Temporal's port");
  const port = requested ?? (await freePort(attempt === 1 ? USUAL_PORT : undefined));
  // Only the holder of the usual port asks for the usual UI port, so two stacks never race for it.
  return { port, uiPort: await freePort(port === USUAL_PORT ? USUAL_UI_PORT : undefined) };
}
