import { randomUUID } from 'node:crypto';
import { Writable } from 'node:stream';
import type { TestWorkflowEnvironment } from '@temporalio/testing';
import { expect } from 'vitest';
import { Config, readSettings } from '../../src/app/config.js';
import { newSandboxSettings } from '../../src/app/local/dev-settings.js';
import { freePort } from '../../src/app/local/ports.js';
import { createLog } from '../../src/app/log.js';
import { startService, type ServiceOptions } from '../../src/app/service.js';
import { sweep } from '../../src/app/sweep.js';
import { workflowIdOf, type Run } from '../../src/domain/runs.js';
import { SandboxClient } from '../../src/sandbox/client.js';
import { startSandbox } from '../../src/sandbox/index.js';
import { createScratchFolder, createTestDatabase } from './engines.js';
import { testUser } from './user.js';

export interface TestAppOptions {
  /** The time-skipping server or the dev server. Apps that share one must not skip time side by side. */
  temporal: TestWorkflowEnvironment | { address: string };
  /** As in the environment, such as `{ PAYMENT_WAIT: '2s' }`. */
  settings?: Record<string, string>;
  service?: ServiceOptions;
}

export type TestApp = Awaited<ReturnType<typeof startTestApp>>;

/**
 * The real service on its own database, task queue and sandbox, with a lot named "main": 20 spots at EUR 5 an hour.
 * Background chores are off; call `sweep()`.
 */
export async function startTestApp({ temporal, settings, service: options }: TestAppOptions) {
  const env = 'supportsTimeSkipping' in temporal ? temporal : undefined;
  const [database, port] = await Promise.all([createTestDatabase(), freePort()]);
  const url = `http://127.0.0.1:${port}`;
  const secrets = { ...newSandboxSettings(), ...settings };
  const sandboxServer = await startSandbox({
    port: 0,
    dataDir: await createScratchFolder(),
    twilioAuthToken: secrets.TWILIO_AUTH_TOKEN!,
    stripeWebhook: { url: `${url}/webhooks/stripe`, secret: secrets.STRIPE_WEBHOOK_SECRET!.split(',')[0]! },
  });
  const environment = {
    PORT: String(port),
    PUBLIC_URL: url,
    DATABASE_URL: database.url,
    TEMPORAL_ADDRESS: temporal.address,
    TEMPORAL_TASK_QUEUE: `test-${randomUUID()}`,
    STRIPE_API_URL: sandboxServer.url,
    TWILIO_API_URL: sandboxServer.url,
    SMTP_URL: sandboxServer.smtpUrl,
    // So that a slow machine turns no booking away.
    MAX_WAIT_IN_LINE: '10m',
    ...secrets,
  } as Record<string, string>;
  const config = readSettings(Config, environment);

  // Business time is the test server's, read before each activity and after each skip.
  let aheadMs = 0;
  const clock = () => new Date(Date.now() + aheadMs);
  async function syncClock() {
    if (env?.supportsTimeSkipping) aheadMs = Math.max(aheadMs, (await env.currentTimeMs()) - Date.now());
  }
  await syncClock();

  const logs: string[] = [];
  const steps: { name: string; workflowId: string; attempt: number }[] = [];
  const logSink = new Writable({ write: (line, _encoding, done) => (logs.push(String(line)), done()) });
  const start = (more: ServiceOptions = {}, changed: Record<string, string> = {}) => {
    const given = { ...options, ...more };
    return startService(readSettings(Config, { ...environment, ...changed }), {
      log: createLog('info', logSink),
      clock,
      chores: () => [],
      ...given,
      worker: (activities, parts) => ({
        shutdownGraceTime: 1,
        interceptors: {
          activity: [
            ({ info }) => ({
              inbound: {
                async execute(input, next) {
                  steps.push({
                    name: info.activityType,
                    workflowId: info.workflowExecution!.workflowId,
                    attempt: info.attempt,
                  });
                  await syncClock();
                  return next(input);
                },
              },
            }),
          ],
        },
        ...given.worker?.(activities, parts),
      }),
    });
  };

  const others: Awaited<ReturnType<typeof start>>[] = [];
  const admin = testUser(url, config.HOLDFAST_ADMIN_KEY!, clock, config);
  const app = {
    ...admin,
    url,
    config,
    environment,
    clock,
    logs,
    service: await start(),
    sandbox: new SandboxClient(sandboxServer.url),
    sandboxServer,

    /** The activities that a run has begun, in order, retries included. */
    stepsOf: (run: Run) =>
      steps.filter(({ workflowId }) => workflowId === workflowIdOf(run)).map(({ name }) => name),

    /** Moves Temporal's clock and ours. On a server that cannot skip, it really waits. */
    async skip(durationMs: number) {
      await env!.sleep(durationMs);
      await syncClock();
    },

    /** Moves our clock alone, which leaves Temporal's timers late. */
    advanceClock(durationMs: number) {
      aheadMs += durationMs;
    },

    sweep: () => sweep({ ...app.service, overdueAfterMs: config.OVERDUE_AFTER }),

    /** Waits until the outbox has nothing pending. */
    async untilDelivered() {
      const pending = app.service.store.db.selectFrom('outbox').select('id').where('status', '=', 'PENDING');
      await expect.poll(() => pending.execute()).toEqual([]);
    },

    async restart(more?: ServiceOptions, changed?: Record<string, string>) {
      await app.service.stop();
      app.service = await start(more, changed);
    },

    /** A second instance on the same stores, with connections and memory of its own. */
    async startAnother(more?: ServiceOptions) {
      const service = await start(more, { PORT: '0' });
      others.push(service);
      return { ...testUser(service.url, config.HOLDFAST_ADMIN_KEY!, clock, config), service };
    },

    async stop() {
      await sandboxServer.close();
      await Promise.all([app.service, ...others].map((service) => service.stop()));
      await database.drop();
    },
  };
  await app.putLot('main');
  return app;
}
