import { resolve } from 'node:path';
import { z } from 'zod';
import {
  Config,
  GatewaySettings,
  givenSettings,
  LocalSettings,
  readSettings,
  type Environment,
} from '../config.js';
import { httpUrl } from '../http/listen.js';
import { demoBookingCommand, ensureDemoLot } from '../local/demo.js';
import { newSandboxSettings, readDevSettings, saveDevSettings } from '../local/dev-settings.js';
import { startEngines } from '../local/engines.js';
import { assertPortFree, LOOPBACK } from '../local/ports.js';
import type { Service } from '../service.js';
import { Shutdown, stopRequested } from '../shutdown.js';
import { StartupError } from '../startup-error.js';
import { startConfiguredSandbox } from './sandbox.js';

/** Runs the whole stack on loopback until Ctrl-C. Settings in the environment win over what it would choose. */
export async function dev(environment: Environment): Promise<void> {
  let isStopping = false;
  const stopping = stopRequested().then(() => {
    isStopping = true;
    console.log('\nStopping. Your data is kept.');
  });
  const shutdown = new Shutdown();
  try {
    await start(givenSettings(environment), shutdown, () => isStopping);
    await stopping;
  } catch (error) {
    // Ctrl-C also ends a download or an initdb, and their failure is then no news.
    if (!isStopping) throw error;
  } finally {
    await shutdown.run();
  }
}

async function start(
  given: Record<string, string>,
  shutdown: Shutdown,
  isStopping: () => boolean,
): Promise<void> {
  // A mistake is reported now, not after the engines have been fetched and started.
  readSettings(z.object(Config.shape).partial(), given);
  const { HOST, PORT, SANDBOX_PORT, HOLDFAST_DATA_DIR } = readSettings(LocalSettings, given);
  const dataDir = resolve(HOLDFAST_DATA_DIR);
  if (PORT !== 0 && PORT === SANDBOX_PORT) {
    throw new StartupError(`PORT and SANDBOX_PORT are both ${PORT}. Set one of them to another port.`);
  }
  await assertPortFree(HOST, PORT, 'PORT');
  await assertPortFree(LOOPBACK, SANDBOX_PORT, 'SANDBOX_PORT');

  // The service's modules are slow to load, so they load while the engines start.
  const loadingService = import('../service.js');
  const engines = await startEngines({ dataDir, ui: true, onProgress: console.log });
  const { postgres, temporal } = engines;
  shutdown.add(() => engines.stop());
  if (isStopping()) return;

  const localUrl = httpUrl(HOST, PORT);
  const chosen = { ...newSandboxSettings(), ...(await readDevSettings(dataDir)), PUBLIC_URL: localUrl };
  const { GATEWAY_TIMEOUT } = readSettings(GatewaySettings, { ...chosen, ...given });
  const sandboxSettings = { ...chosen, SANDBOX_WEBHOOK_BASE_URL: localUrl, ...given };
  // SLOW answers just after the caller has given up, whatever the timeout is.
  const sandbox = await startConfiguredSandbox(sandboxSettings, Math.round(GATEWAY_TIMEOUT * 1.2));
  shutdown.add(() => sandbox.close());

  const settings = {
    ...chosen,
    DATABASE_URL: postgres.url,
    TEMPORAL_ADDRESS: temporal.address,
    TEMPORAL_UI_URL: temporal.uiUrl ?? '',
    STRIPE_API_URL: sandbox.url,
    TWILIO_API_URL: sandbox.url,
    SMTP_URL: sandbox.smtpUrl,
  };
  await saveDevSettings(dataDir, settings);
  const config = readSettings(Config, { LOG_LEVEL: 'warn', ...settings, ...given });
  const { startService } = await loadingService;
  const service = await startService(config, {
    sandboxUrl: sandbox.url,
    beforeServing: ({ store }) => ensureDemoLot(store),
  });
  shutdown.add(service.stop);
  if (!isStopping()) console.log(welcome(service, sandbox.url, dataDir));
}

function welcome({ url, config, store }: Service, sandboxUrl: string, dataDir: string): string {
  const key = config.HOLDFAST_ADMIN_KEY ?? '';
  return `
Holdfast is ready. Ctrl-C stops it.

  Booking page   ${url}/
  Staff sign-in  ${url}/console/sign-in#key=${encodeURIComponent(key)}
  API docs       ${url}/docs
  Temporal UI    ${config.TEMPORAL_UI_URL}
  Sandbox books  ${sandboxUrl}/_sandbox/books
  Admin key      ${key}
  Data           ${dataDir}

Book and pay for a spot:

  ${demoBookingCommand(url, key, store.clock())}
`;
}
