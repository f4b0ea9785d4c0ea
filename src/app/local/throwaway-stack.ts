import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { SandboxClient } from '../../sandbox/client.js';
import type { Role } from '../service.js';
import { workflowBundlePath } from '../workflow-bundle.js';
import { ApiClient } from './api-client.js';
import { newSandboxSettings } from './dev-settings.js';
import { ownProcesses } from './own-processes.js';
import { freePort, LOOPBACK } from './ports.js';
import { startPostgres } from './postgres.js';
import type { OnProgress } from './progress.js';
import { startTemporal } from './temporal.js';
import { launchThrowawayProcess, type ThrowawayLaunch, type ThrowawayProcess } from './throwaway-process.js';

type Settings = Record<string, string>;

export interface ThrowawayOptions {
  /** As in the environment, such as `{ GATEWAY_TIMEOUT: '1s' }`. They win over the stack's own. */
  settings?: Settings;
  /** `false` gives Temporal's stock dev server. */
  tuned?: boolean;
  onProgress?: OnProgress;
}

interface ServiceLaunch {
  /** Both by default. */
  role?: Role;
  settings?: Settings;
  /** By default PUBLIC_URL's, if this serves the API and no other process holds that port. */
  port?: number;
  /** A script to run in place of `holdfast`, with the same arguments. It has to answer `/readyz` on PORT. */
  entry?: string;
}

export interface ServiceProcess extends Omit<ThrowawayProcess, 'ready'> {
  url: string;
  port: number;
  /** Signed in as the admin. */
  api: ApiClient;
}

export interface ThrowawayStack {
  folder: string;
  /** Every setting that `holdfast serve` needs. */
  environment: Settings &
    Record<
      'PUBLIC_URL' | 'DATABASE_URL' | 'TEMPORAL_ADDRESS' | 'HOLDFAST_ADMIN_KEY' | 'EVENTS_WEBHOOK_SECRET',
      string
    >;
  sandbox: SandboxClient;
  /** Runs `holdfast serve` from the build, and resolves once it is ready. */
  startService: (launch?: ServiceLaunch) => Promise<ServiceProcess>;
  /** `kill` is `kill -9`. `restart` kills it if it still runs, and starts it on the same port. */
  postgres: { kill: () => Promise<void>; restart: () => Promise<void> };
  temporal: { kill: () => Promise<void>; restart: (how?: { deleteStore?: boolean }) => Promise<void> };
  /** Ends every process and deletes the folder. Ctrl-C does the same, and then exits. */
  stop: () => Promise<void>;
}

export const CLI_PATH: string = join(dirname(workflowBundlePath), 'src/app/cli.js');

/** PostgreSQL, Temporal and the sandbox, each a process of its own, on loopback and in a temporary folder. */
export async function startThrowawayStack(options: ThrowawayOptions = {}): Promise<ThrowawayStack> {
  const { tuned, onProgress } = options;
  const ports = new Set<number>();
  while (ports.size < 5) ports.add(await freePort());
  const [apiPort, sandboxPort, smtpPort, postgresPort, temporalPort] = [...ports];
  const folder = await mkdtemp(join(tmpdir(), 'holdfast-throwaway-'));
  const { own, stop } = ownProcesses(folder);

  const newPostgres = (): ReturnType<typeof startPostgres> =>
    own(() => startPostgres({ dataDir: folder, port: postgresPort, onProgress }));
  const newTemporal = (): ReturnType<typeof startTemporal> =>
    own(() => startTemporal({ dataDir: folder, port: temporalPort, tuned, onProgress }));
  let launches = 0;
  async function run(name: string, launch: Omit<ThrowawayLaunch, 'logPath'>): Promise<ThrowawayProcess> {
    const logPath = join(folder, `${++launches}-${name}.log`);
    const launched = await own(() => launchThrowawayProcess({ ...launch, logPath }));
    await launched.ready;
    return launched;
  }

  const sandboxUrl = `http://${LOOPBACK}:${sandboxPort}`;
  const settings = {
    ...(newSandboxSettings() as Record<'HOLDFAST_ADMIN_KEY' | 'EVENTS_WEBHOOK_SECRET', string>),
    PUBLIC_URL: `http://${LOOPBACK}:${apiPort}`,
    STRIPE_API_URL: sandboxUrl,
    TWILIO_API_URL: sandboxUrl,
    SMTP_URL: `smtp://${LOOPBACK}:${smtpPort}`,
    ...options.settings,
  };
  const sandboxPorts = { SANDBOX_PORT: String(sandboxPort), SANDBOX_SMTP_PORT: String(smtpPort) };
  let [postgres, temporal] = await Promise.all([
    newPostgres(),
    newTemporal(),
    run('sandbox', {
      args: [CLI_PATH, 'sandbox'],
      env: { ...settings, ...sandboxPorts, HOLDFAST_DATA_DIR: folder },
      readyUrl: `${sandboxUrl}/_sandbox/counts`,
    }),
  ]).catch(async (error: unknown) => {
    await stop();
    throw error;
  });
  const environment = { DATABASE_URL: postgres.url, TEMPORAL_ADDRESS: temporal.address, ...settings };
  const holders = new Map<number, ServiceLaunch>();

  async function startService(launch: ServiceLaunch = {}): Promise<ServiceProcess> {
    const { role, entry = CLI_PATH } = launch;
    const isFirstApi = role !== 'worker' && apiPort !== undefined && !holders.has(apiPort);
    const port = launch.port ?? (isFirstApi ? apiPort : await freePort());
    const url = `http://${LOOPBACK}:${port}`;
    const env = { ...environment, ...launch.settings, PORT: String(port) };
    const holder = { ...launch };
    holders.set(port, holder);
    const release = (): void => {
      if (holders.get(port) === holder) holders.delete(port);
    };
    const { pid, logPath, ...ends } = await run(role ?? 'service', {
      args: [entry, 'serve', ...(role ? ['--role', role] : [])],
      env,
      readyUrl: `${url}/readyz`,
    }).catch((error: unknown) => {
      release();
      throw error;
    });
    return {
      pid,
      logPath,
      url,
      port,
      api: new ApiClient(url, env.HOLDFAST_ADMIN_KEY),
      kill: () => ends.kill().then(release),
      stop: () => ends.stop().then(release),
    };
  }

  return {
    folder,
    environment,
    sandbox: new SandboxClient(sandboxUrl),
    startService,
    postgres: {
      kill: () => postgres.kill(),
      async restart() {
        await postgres.kill();
        postgres = await newPostgres();
      },
    },
    temporal: {
      kill: () => temporal.kill(),
      async restart({ deleteStore = false } = {}) {
        await temporal.kill();
        if (deleteStore) await rm(join(folder, 'temporal/store'), { recursive: true });
        temporal = await newTemporal();
      },
    },
    stop,
  };
}
