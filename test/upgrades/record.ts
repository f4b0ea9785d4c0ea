// `npm run record-upgrade-fixtures`: records what this release leaves for the next one to carry on.
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { findPostgres } from '../../src/app/local/find-postgres.js';
import { run } from '../../src/app/local/run.js';
import { workflowIdOf, type Run } from '../../src/domain/runs.js';
import { startTestApp, type TestApp } from '../support/app.js';
import { query, startDevServer } from '../support/engines.js';
import { DUMP_PATH, HISTORIES_FOLDER, RECORDED_ADMIN_KEY, RECORDED_WAITS } from './fixtures.js';

let temporal: Awaited<ReturnType<typeof startDevServer>>;
let connection: Connection;

beforeAll(async () => {
  temporal = await startDevServer();
  connection = await Connection.connect({ address: temporal.address });
  await rm(HISTORIES_FOLDER, { recursive: true, force: true });
  await mkdir(HISTORIES_FOLDER, { recursive: true });
});

afterAll(async () => {
  await connection.close();
  await temporal.stop();
});

async function startApp(settings: Record<string, string> = {}) {
  const app = await startTestApp({
    temporal,
    settings: { GATEWAY_TIMEOUT: '30s', BREAKER_OPEN_FOR: '1s', ...settings },
  });
  onTestFinished(() => app.stop());
  await app.newUser('manager', 'manager');
  return app;
}

const AT = {
  timer: 'EVENT_TYPE_TIMER_STARTED',
  activity: 'EVENT_TYPE_ACTIVITY_TASK_SCHEDULED',
  end: 'EVENT_TYPE_WORKFLOW_EXECUTION_COMPLETED',
};
/** What stands in for each field that can name this machine or its folders. */
const ANONYMOUS = new Map<string, unknown>([
  ['identity', 'holdfast'],
  ['taskQueue', { name: 'holdfast' }],
  ['stackTrace', ''],
]);

/** Waits for a run to rest at the event, and saves its history. `timers` tells one wait of a run from its next. */
async function record(name: string, run: Run, at: keyof typeof AT, timers = 0) {
  const handle = new Client({ connection }).workflow.getHandle(workflowIdOf(run));
  let history = { events: [] as { eventType: string }[] };
  const isThere = async () => {
    history = JSON.parse(historyToJSON(await handle.fetchHistory()));
    const types = history.events.map(({ eventType }) => eventType);
    return types.at(-1) === AT[at] && types.filter((type) => type === AT.timer).length >= timers;
  };
  await expect.poll(isThere, { message: `${run.workflow}.${name}` }).toBe(true);
  const json = JSON.stringify(history, (key, value) => ANONYMOUS.get(key) ?? value);
  await writeFile(join(HISTORIES_FOLDER, `${run.workflow}.${name}.json`), `${json}\n`);
}

const saga = (id: string): Run => ({ workflow: 'reserveAndPrepay', id });
const cancel = (app: TestApp, id: string) => app.api.post(`/v1/reservations/${id}/cancel`);
const CHECKOUT = { payment: { method: 'checkout' } };
const EXTERNAL = { payment: { method: 'external' } };

async function reservePaid(app: TestApp) {
  return (await app.untilReservation(await app.reserveAsync(), { status: 'COMPLETED' })).id;
}

async function openTicket(app: TestApp, fields: object = {}): Promise<Run> {
  const request = { subject: 'Barrier stayed shut', customer: { email: 'customer@example.com' }, ...fields };
  const support = await app.newUser('support');
  return { workflow: 'ticketApproval', id: (await support.api.post<Run>('/v1/tickets', request)).body.id };
}

async function idOf(app: TestApp, table: 'refunds' | 'payment_attempts', reservationId: string) {
  const read = () =>
    query(app.config.DATABASE_URL, `select id from ${table} where reservation_id = '${reservationId}'`);
  await expect.poll(read).toHaveLength(1);
  return (await read())[0].id as string;
}

test('a used database, with a hold and a ticket still waiting', async () => {
  const app = await startApp({ ...RECORDED_WAITS, HOLDFAST_ADMIN_KEY: RECORDED_ADMIN_KEY });
  const [paid, cancelled] = [await reservePaid(app), await reservePaid(app)];
  await record('paid', saga(paid), 'end');
  await cancel(app, cancelled);
  await record('done', { workflow: 'cancelReservation', id: cancelled }, 'end');
  await record('paid', { workflow: 'refund', id: await idOf(app, 'refunds', cancelled) }, 'end');
  const declined = await app.reserveAsync({ payment: { method: 'card', token: 'pm_card_chargeDeclined' } });
  await record('declined', saga(declined), 'end');
  await record('done', { workflow: 'voidPayment', id: await idOf(app, 'payment_attempts', declined) }, 'end');
  const approved = await openTicket(app, { reservationId: paid, refundMinor: 500 });
  await record('waiting', approved, 'timer');
  await app.api.post(`/v1/tickets/${approved.id}/decisions`, { decision: 'approved' });
  await record('approved', approved, 'end');
  await app.untilReservation(paid, { refundedMinor: 500 });

  const [hold, ticket] = [await app.reserveAsync(EXTERNAL), await openTicket(app)];
  await record('awaiting-payment', saga(hold), 'timer');
  await app.untilTicket(ticket.id, { execution: { status: 'SUSPENDED' } });
  await app.untilDelivered();

  const pgDump = join(await findPostgres(undefined), 'pg_dump');
  const options = ['--inserts', '--no-owner', '--no-privileges', app.config.DATABASE_URL];
  const dump = await run(pgDump, options, { env: { ...process.env, PGTZ: 'UTC' } });
  // Comments, psql's own commands, and settings that another version of PostgreSQL may not know.
  const portable = dump.replaceAll(/^(--|\\(un)?restrict |SET \w+ = ).*$/gm, '');
  await writeFile(DUMP_PATH, `${portable.replaceAll(/\n{3,}/g, '\n').trim()}\n`);
});

test('waits that are answered, cancelled or run out', async () => {
  const app = await startApp();
  const [answered, abandoned] = [await app.reserveAsync(CHECKOUT), await app.reserveAsync(CHECKOUT)];
  await record('awaiting-checkout', saga(abandoned), 'timer');
  await app.sandbox.pay(
    (await app.untilReservation(answered, { execution: { status: 'SUSPENDED' } })).paymentUrl!,
  );
  await record('paid-by-checkout', saga(answered), 'end');
  await cancel(app, abandoned);
  await record('cancelled-while-waiting', saga(abandoned), 'end');

  await app.restart({}, { PAYMENT_WAIT: '10s', APPROVAL_WAIT: '16s' });
  const [unpaid, ticket] = [await app.reserveAsync(EXTERNAL), await openTicket(app)];
  for (const [index, name] of ['reminded', 'escalated', 'escalated-and-reminded'].entries())
    await record(name, ticket, 'timer', index + 2);
  await record('expired', ticket, 'end');
  await record('expired', saga(unpaid), 'end');
});

test('runs that wait for the gateway', async () => {
  const app = await startApp();
  const [slow, stuck] = [await reservePaid(app), await reservePaid(app)];
  await app.sandbox.setFaults({ pendingRefunds: true });
  await cancel(app, slow);
  await record('pending', { workflow: 'refund', id: await idOf(app, 'refunds', slow) }, 'timer');

  await app.sandbox.setFaults({ rates: { FAIL_BEFORE_CHARGE: 1 } });
  const unknown = await app.reserveAsync();
  await record('reconciling', saga(unknown), 'activity');

  await app.sandbox.setFaults({ rates: { DOWN: 1 } });
  await cancel(app, stuck);
  await record('retrying', { workflow: 'refund', id: await idOf(app, 'refunds', stuck) }, 'activity');
  await cancel(app, unknown);
  await record('cancelled-while-reconciling', saga(unknown), 'end');
  await record(
    'retrying',
    { workflow: 'voidPayment', id: await idOf(app, 'payment_attempts', unknown) },
    'activity',
  );
  const { id } = await app.untilReservation(await app.reserveAsync(), { status: 'PAY_AT_GATE' });
  await app.api.post(`/v1/reservations/${id}/collect-later`);
  const link: Run = { workflow: 'collectByLink', id };
  await record('awaiting-gateway', link, 'activity');

  await app.sandbox.clearFaults();
  await record('awaiting-payer', link, 'timer');
  await app.sandbox.pay((await app.reservation(id)).paymentUrl!);
  await record('paid', link, 'end');
});
