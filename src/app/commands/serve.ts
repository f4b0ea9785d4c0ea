import { Config, readSettings, type Environment } from '../config.js';
import type { Role } from '../service.js';
import { stopRequested } from '../shutdown.js';
import { StartupError } from '../startup-error.js';

const SHORTEST_ADMIN_KEY = 16;

export async function serve(environment: Environment, role: Role | undefined): Promise<void> {
  const config = readSettings(Config, environment);
  if (config.HOLDFAST_ADMIN_KEY && config.HOLDFAST_ADMIN_KEY.length < SHORTEST_ADMIN_KEY) {
    throw new StartupError(`HOLDFAST_ADMIN_KEY must have at least ${SHORTEST_ADMIN_KEY} characters.`);
  }
  const stopping = stopRequested();
  const { startService } = await import('../service.js');
  const service = await startService(config, { role });
  service.log.info({ url: service.url, role: role ?? 'api and worker' }, 'Holdfast is ready');
  await stopping;
  service.log.info('Stopping');
  await service.stop();
  service.log.info('Stopped');
}
