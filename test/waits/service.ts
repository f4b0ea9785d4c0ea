import { afterAll, beforeAll, inject } from 'vitest';
import { startTestApp, type TestApp, type TestAppOptions } from '../support/app.js';
import { startDevServer, startTimeSkipping } from '../support/engines.js';
import { watchRuns } from './support.js';

type Options = Omit<TestAppOptions, 'temporal'>;

// A test file calls one of the two `serve` functions, and has these from its first hook on.
export let app: TestApp;
export let runs: Awaited<ReturnType<typeof watchRuns>>;
let timeSkipping: Awaited<ReturnType<typeof startTimeSkipping>>;

/** Where time cannot be skipped, the same stories run on a short, real wait. */
export const canSkip = Boolean(inject('timeSkippingServer'));

export function serveOnDevServer(options: Options = {}) {
  let temporal: Awaited<ReturnType<typeof startDevServer>>;
  beforeAll(async () => {
    temporal = await startDevServer();
    await start(temporal, options);
  });
  afterAll(() => stop().finally(() => temporal.stop()));
}

export function serveWithTimeSkipping(options: Options) {
  beforeAll(async () => {
    timeSkipping = await startTimeSkipping();
    await start(timeSkipping, options);
  });
  afterAll(() => stop().finally(() => timeSkipping.teardown()));
}

/** Empties the outbox first: a delivery under way would outlive its lease, and be made twice. */
export async function skipTo(instantMs: number) {
  await app.untilDelivered();
  await app.skip(Math.max(1, instantMs - (await timeSkipping.currentTimeMs())));
}

async function start(temporal: TestAppOptions['temporal'], { settings, service }: Options) {
  runs = await watchRuns(temporal.address);
  // These tests count steps and mails, which a call that timed out on a busy machine would repeat.
  app = await startTestApp({ temporal, settings: { GATEWAY_TIMEOUT: '30s', ...settings }, service });
}

async function stop() {
  await app.stop();
  await runs.close();
}
