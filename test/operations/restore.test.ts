import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { run } from '../../src/app/local/run.js';
import { CLI_PATH } from '../../src/app/local/throwaway-stack.js';
import { startTestApp, type TestApp } from '../support/app.js';
import { query, startDevServer } from '../support/engines.js';
import { untilQuiet } from '../waits/support.js';

type DevServer = Awaited<ReturnType<typeof startDevServer>>;
let temporal: DevServer;
/** Stands for the empty namespace that a restore begins with. */
let empty: DevServer;

beforeAll(async () => {
  [temporal, empty] = await Promise.all([startDevServer(), startDevServer()]);
});
afterAll(() => Promise.all([temporal.stop(), empty.stop()]));

async function startApp() {
  const app = await startTestApp({ temporal, settings: { GATEWAY_TIMEOUT: '30s' } });
  onTestFinished(() => app.stop());
  return app;
}

/** Copies the database as it stands, starts the service again on the original, and returns the copy's URL. */
async function backUp(app: TestApp) {
  await app.service.stop();
  const url = new URL(app.config.DATABASE_URL);
  const name = url.pathname.slice(1);
  await query(new URL('/postgres', url).href, `create database ${name}_backup template ${name}`);
  await app.restart();
  return new URL(`/${name}_backup`, url).href;
}

const chargesOf = async (app: TestApp, reservationId: string) =>
  (await app.sandbox.books({ reservationId })).charges;

test("with Temporal's store lost, the database alone carries every run on", async () => {
  const app = await startApp();
  const id = await app.reserveAsync({ payment: { method: 'external' } });
  const { execution } = await app.untilReservation(id, { execution: { status: 'SUSPENDED' } });
  await app.untilDelivered();

  await app.restart({}, { TEMPORAL_ADDRESS: empty.address });

  expect(await app.sweep()).toMatchObject([{ workflow: 'reserveAndPrepay', id }]);
  await app.untilReservation(id, { execution: { waitingFor: execution.waitingFor } });
  await app.postPayment(id);
  await app.untilReservation(id, { status: 'COMPLETED' });
});

test('after the database is restored, an audit before the workers start finds what it forgot, and nobody pays twice', async () => {
  const app = await startApp();
  const leaver = await app.newUser('support');
  const refunded = await app.reserveAsync();
  await app.untilReservation(refunded, { status: 'COMPLETED' });
  const waiting = await app.reserveAsync({ payment: { method: 'checkout' } });
  const { paymentUrl } = await app.untilReservation(waiting, { execution: { status: 'SUSPENDED' } });
  await app.restart({ role: 'api' });
  const held = await app.reserveAsync();
  const DATABASE_URL = await backUp(app);

  // What the backup will not know.
  await app.sandbox.pay(paymentUrl!);
  const newcomer = await app.newUser('support');
  await app.api.send('DELETE', `/v1/keys/${leaver.id}`);
  await app.api.post(`/v1/reservations/${refunded}/cancel`);
  const forgotten = await app.reserveAsync();
  for (const id of [waiting, held, forgotten]) await app.untilReservation(id, { status: 'COMPLETED' });
  await app.untilReservation(refunded, { refundedMinor: 1500 });
  // A webhook that came after the restore would raise an item of its own.
  await untilQuiet(app);
  await app.service.stop();
  await app.sandbox.forgetKeys();

  const env = { ...app.environment, DATABASE_URL };
  const report = await run('sh', ['-c', '"$0" "$1" audit; echo "exit $?"', process.execPath, CLI_PATH], {
    env,
  });

  const [stray] = await chargesOf(app, forgotten);
  expect(report).toMatch(
    new RegExp(`took EUR 15.00 in ${stray!.intentId}.*attention queue: 1\\.\\s+exit 1`, 's'),
  );
  await app.restart({}, { DATABASE_URL, TEMPORAL_ADDRESS: empty.address });
  await app.sweep();
  for (const id of [waiting, held]) {
    await app.untilReservation(id, { status: 'COMPLETED', paidMinor: 1500 });
    expect(await chargesOf(app, id)).toHaveLength(1);
  }
  expect(await app.reservation(refunded)).toMatchObject({ status: 'COMPLETED', refundedMinor: 1500 });
  expect(await app.api.get(`/v1/reservations/${forgotten}`)).toMatchObject({ status: 404 });
  expect(await app.attention()).toMatchObject([
    { kind: 'unmatched_money', reservationId: refunded },
    { kind: 'audit_difference', reservationId: null },
  ]);
  // Keys are as they were at the backup.
  expect(await leaver.api.get('/v1/gateway')).toMatchObject({ status: 200 });
  expect(await newcomer.api.get('/v1/gateway')).toMatchObject({ status: 401 });
});
