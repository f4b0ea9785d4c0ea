import { readFile } from 'node:fs/promises';
import { delimiter, dirname } from 'node:path';
import { parseEnv } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { Config, readSettings } from '../../src/app/config.js';
import { ApiClient } from '../../src/app/local/api-client.js';
import { findTemporal } from '../../src/app/local/find-temporal.js';
import { freePort } from '../../src/app/local/ports.js';
import { run } from '../../src/app/local/run.js';
import { launchThrowawayProcess } from '../../src/app/local/throwaway-process.js';
import { CLI_PATH } from '../../src/app/local/throwaway-stack.js';
import { systemClock } from '../../src/domain/clock.js';
import { SandboxClient } from '../../src/sandbox/client.js';
import { createScratchFolder, createTestDatabase, startDevServer } from '../support/engines.js';
import { testUser } from '../support/user.js';

type Settings = Record<string, string>;

interface ComposeService {
  image?: string;
  command: string[];
  env_file?: string;
  environment: Settings;
  ports?: string[];
  healthcheck: { test: string[] };
}

const source = await readFile('docker-compose.yml', 'utf8');
const services: Record<string, ComposeService> = parse(source, { merge: true }).services;

/** What Compose would give the container, with this as `.env`. */
function environmentOf(name: string, dotEnv: Settings): Settings {
  const { env_file: file, environment } = services[name]!;
  const filled = JSON.stringify(environment).replaceAll(
    /\$\{(\w+):[?-][^}]*\}/g,
    (_, key) => dotEnv[key] ?? '',
  );
  return { ...(file === '.env' && dotEnv), ...JSON.parse(filled) };
}

test('publishes ports on loopback only, pins every image, and holds no secret', () => {
  for (const { ports = [], image, environment } of Object.values(services)) {
    for (const port of ports) expect(port).toMatch(/^127\.0\.0\.1:/);
    if (image) expect(image).toMatch(/:\d+\.\d+/);
    for (const [name, value] of Object.entries(environment)) {
      if (/PASSWORD|PWD|SECRET|TOKEN|KEY|DATABASE_URL/.test(name)) expect(value).toMatch(/\$\{\w+:(\?|-\})/);
    }
  }
});

test('.env.example has a blank for every setting that Compose leaves missing, and only real settings', async () => {
  const example = parseEnv(await readFile('.env.example', 'utf8')) as Settings;
  const { POSTGRES_PASSWORD, ...settings } = example;

  const complaint = await Promise.resolve()
    .then(() => readSettings(Config, environmentOf('api', example)))
    .catch((error: Error) => error.message);

  const missing = /^Missing settings: ([\w, ]+)\.$/.exec(String(complaint))![1]!.split(', ');
  expect(POSTGRES_PASSWORD).toBe('');
  expect(Object.keys(settings)).toEqual(expect.arrayContaining(missing));
  expect(Object.keys(Config.shape)).toEqual(expect.arrayContaining(Object.keys(settings)));
});

test("the file's commands, settings and health checks book a spot, run as plain processes", async () => {
  const [database, temporal, folder] = await Promise.all([
    createTestDatabase(),
    startDevServer(),
    createScratchFolder(),
  ]);
  onTestFinished(() => temporal.stop());
  const dotEnv = parseEnv(await run('sh', ['deploy/sandbox-env.sh'])) as Settings;
  const ports = new Set<number>();
  while (ports.size < 4) ports.add(await freePort());
  const [api, worker, sandbox, smtp] = [...ports];

  // Compose's network, on loopback. An address that is not listed here fails the test.
  const network = {
    [`postgres://holdfast:${dotEnv.POSTGRES_PASSWORD}@postgres:5432/holdfast`]: database.url,
    'temporal:7233': temporal.address,
    'http://holdfast.localhost:3000': `http://127.0.0.1:${api}`,
    'http://sandbox:3001': `http://127.0.0.1:${sandbox}`,
    'http://127.0.0.1:3001': `http://127.0.0.1:${sandbox}`,
    'http://127.0.0.1:8233': '',
    'smtp://sandbox:2525': `smtp://127.0.0.1:${smtp}`,
    '0.0.0.0': '127.0.0.1',
    '3001': String(sandbox),
    '2525': String(smtp),
  };
  function onLoopback(name: string, port?: number) {
    const settings = Object.entries(environmentOf(name, dotEnv)).map(([key, value]) => {
      if (/(URL|ADDRESS|HOST)$/.test(key)) expect(Object.keys(network)).toContain(value);
      return [key, key === 'PORT' ? String(port) : (network[value] ?? value)];
    });
    return { ...Object.fromEntries(settings), HOLDFAST_DATA_DIR: folder } as Settings;
  }
  async function up(name: string, port: number | undefined, readyPath: string) {
    const { command, healthcheck } = services[name]!;
    const env = onLoopback(name, port);
    const checkHealth = () => run(process.execPath, healthcheck.test.slice(2), { env });
    await expect(checkHealth()).rejects.toThrow();
    const launched = await launchThrowawayProcess({
      args: [CLI_PATH, ...command],
      env,
      logPath: `${folder}/${name}.log`,
      readyUrl: `http://127.0.0.1:${port}${readyPath}`,
    });
    onTestFinished(launched.kill);
    await launched.ready;
    await checkHealth();
  }

  const PATH = dirname(await findTemporal()) + delimiter + process.env.PATH;
  const createNamespace = () =>
    run('sh', ['deploy/temporal-namespace.sh'], {
      env: { ...onLoopback('temporal-namespace'), PATH, HOME: folder },
    });
  await createNamespace();
  await createNamespace();
  await Promise.all([
    up('api', api, '/readyz'),
    up('worker', worker, '/readyz'),
    up('sandbox', sandbox, '/_sandbox/counts'),
  ]);

  const config = readSettings(Config, onLoopback('api', api));
  const admin = testUser(config.PUBLIC_URL, dotEnv.HOLDFAST_ADMIN_KEY!, systemClock, config);
  const providers = new SandboxClient(config.STRIPE_API_URL!);
  await admin.putLot('main');
  const driver = { phone: '+447700900123', email: 'driver@example.com' };
  const id = await admin.reserveAsync({ driver, payment: { method: 'checkout' } });
  const { paymentUrl } = await admin.untilReservation(id, { paymentUrl: expect.any(String) });
  await providers.pay(paymentUrl!);

  // Only Stripe's webhook can end this wait in time, and only Twilio's can report the delivery.
  await admin.untilReservation(id, { status: 'COMPLETED', paidMinor: 1500 });
  await expect
    .poll(async () => JSON.stringify((await admin.api.get(`/v1/reservations/${id}/timeline`)).body))
    .toContain('"deliveryStatus":"delivered"');
  await expect.poll(async () => (await providers.books({ to: driver.email })).messages).not.toEqual([]);
  expect((await providers.books({ reservationId: id })).charges).toMatchObject([{ amount: 1500 }]);
  const onWorker = await new ApiClient(`http://127.0.0.1:${worker}`, admin.api.key).get('/v1/reservations');
  expect(onWorker.status).toBe(404);
}, 300_000);
