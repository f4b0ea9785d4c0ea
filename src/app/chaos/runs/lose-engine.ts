import { Client, Connection } from '@temporalio/client';
import { workflowIdOf, type Run } from '../../../domain/runs.js';
import type { ServiceProcess } from '../../local/throwaway-stack.js';
import { inArena, type Arena } from '../arena.js';
import { PRICE_MINOR, type Approver } from '../callers.js';
import type { ShownExecution, ShownReservation, ShownTicket } from '../checker/evidence.js';
import { countBy } from '../checker/groups.js';
import { inParallel, until } from '../pacing.js';
import { atLeast, atMost, type Finding, type Outcome, type RunOptions } from '../report.js';

/** Of each kind of open work. Fewer than the failures that open the breaker, should the calls time out. */
const EACH = 2;
const WORKFLOWS: Run['workflow'][] = ['reserveAndPrepay', 'cancelReservation', 'refund', 'ticketApproval'];
// The longest timeout there is, so that a call whose answer was lost is still open when the worker dies.
const SETTINGS = { GATEWAY_TIMEOUT: '30s', SWEEP_EVERY: '2s' };
/** Deadlines are stored by the process that takes the request. This one's fall after the engine is lost. */
const HASTY_WAIT_MS = 12_000;
const HASTY = { PAYMENT_WAIT: `${HASTY_WAIT_MS}ms`, APPROVAL_WAIT: `${HASTY_WAIT_MS}ms` };

interface Stage extends Arena {
  manager: Approver;
  hastyUrl: string;
}

/** A wait that was open when the engine was lost. */
interface Wait {
  path: string;
  deadline: string | undefined;
}

/** Terminates every open run, and later deletes Temporal's store. Only the sweep can bring the work back. */
export function loseEngine(options: RunOptions): Promise<Outcome> {
  return inArena(options, SETTINGS, async (arena) => {
    const { stack, callers } = arena;
    const startWorker = (): Promise<ServiceProcess> => stack.startService({ role: 'worker' });
    const [, hasty, firstWorker] = await Promise.all([
      stack.startService({ role: 'api' }),
      stack.startService({ role: 'api', settings: HASTY }),
      startWorker(),
    ]);
    await callers.openLot();
    await callers.line.put('/v1/ticket-policy', { onTimeout: 'reject' });
    const stage = { ...arena, manager: await callers.hire('manager', 'manager'), hastyUrl: hasty.url };
    const losses: Record<string, (runs: Run[]) => Promise<void>> = {
      'Runs terminated': (runs) => terminate(stack.environment.TEMPORAL_ADDRESS, runs),
      'Store deleted': () => stack.temporal.restart({ deleteStore: true }),
    };

    let worker = firstWorker;
    const findings: Finding[] = [];
    for (const [name, lose] of Object.entries(losses)) {
      options.onProgress(`${name}: opening payments, compensations, refunds and tickets`);
      const work = await openWork(stage, worker);
      const runs = await arena.backlog.runs();
      await lose(runs);
      options.onProgress(`${name}: ${runs.length} runs are lost`);
      // From here a repeated request would move money again, if anything sent one.
      await stack.sandbox.forgetKeys();
      await stack.sandbox.clearFaults();
      worker = await startWorker();

      const lost = countBy(runs, ({ workflow }) => workflow);
      const rows = [
        ...WORKFLOWS.map((workflow) => atLeast(`${workflow} runs lost`, 1, lost[workflow] ?? 0)),
        ...(await watchDeadlines(stage, work)),
      ];
      findings.push(...rows.map((row) => ({ ...row, what: `${name}: ${row.what}` })));
      await work.answerWaits();
      await arena.backlog.settle(options.onProgress);
    }
    return findings;
  });
}

interface OpenWork {
  answered: Wait[];
  abandoned: Wait[];
  answerWaits: () => Promise<void>;
}

/** Leaves the worker dead and the outbox empty, so that no start or signal is still on its way. */
async function openWork(stage: Stage, worker: ServiceProcess): Promise<OpenWork> {
  const { stack, callers, backlog, manager, hastyUrl } = stage;
  const { sandbox } = stack;
  const some = <Result>(work: () => Promise<Result>): Promise<Result[]> => inParallel(EACH, EACH, work);
  const waitingFor = async (payment: 'checkout' | 'external'): Promise<ShownReservation> =>
    callers.untilAtRest(await callers.book({ payment }));
  const openTicket = async (): Promise<ShownTicket> =>
    callers.openTicket((await callers.bookPaid()).id, PRICE_MINOR);

  const checkouts = await some(() => waitingFor('checkout'));
  const transfers = await some(() => waitingFor('external'));
  const tickets = await some(openTicket);
  const toRefund = await some(() => callers.bookPaid());
  const toCompensate = [
    ...(await some(() => callers.bookPaid())),
    ...(await some(() => waitingFor('checkout'))),
  ];
  const usualUrls = callers.line.urls;
  callers.line.urls = [hastyUrl];
  const ignoredTickets = await some(openTicket);
  const ignoredCheckouts = await some(() => waitingFor('checkout'));
  callers.line.urls = usualUrls;
  await backlog.untilQuiet();

  // Money moves, and Holdfast hears nothing of it.
  const before = await sandbox.counts();
  await sandbox.setFaults({ rates: { CHARGE_THEN_TIMEOUT: 1, REFUND_THEN_TIMEOUT: 1, WEBHOOK_LOST: 1 } });
  await some(() => callers.book({ isAsync: true }));
  for (const { id } of toRefund) await callers.cancel(id, { isAsync: true });
  await until('the money to move', async () => {
    const { charges, refunds } = await sandbox.counts();
    return charges >= before.charges + EACH && refunds >= before.refunds + EACH;
  });
  const untilOutboxEmpty = (): Promise<boolean> =>
    until('the outbox to empty', async () => (await backlog.outbox()) === 0);
  await untilOutboxEmpty();
  await worker.kill();
  for (const { id } of toCompensate) await callers.cancel(id, { isAsync: true });
  await untilOutboxEmpty();

  return {
    answered: [...waitsOf('reservations', [...checkouts, ...transfers]), ...waitsOf('tickets', tickets)],
    abandoned: [...waitsOf('reservations', ignoredCheckouts), ...waitsOf('tickets', ignoredTickets)],
    async answerWaits() {
      for (const { paymentUrl = '' } of checkouts) await sandbox.pay(paymentUrl);
      for (const { id } of transfers) await callers.postPayment(id);
      for (const { id } of tickets) await callers.decide(id, manager, 'approved');
    },
  };
}

function waitsOf(kind: string, subjects: { id: string; execution: ShownExecution }[]): Wait[] {
  return subjects.map(({ id, execution }) => ({
    path: `/v1/${kind}/${id}`,
    deadline: execution.waitingFor[0]?.deadline,
  }));
}

async function watchDeadlines({ callers }: Stage, { answered, abandoned }: OpenWork): Promise<Finding[]> {
  const latenessMs: number[] = [];
  for (const { path, deadline } of abandoned) {
    // On a slow machine its time can be up before it has begun to wait.
    if (!deadline) continue;
    const { at } = await until(`the wait of ${path} to time out`, async () => {
      const { data } = await callers.line.get<{ data: { type: string; at: string }[] }>(`${path}/timeline`);
      return data.find(({ type }) => type === 'wait.timed_out');
    });
    latenessMs.push(Date.parse(at) - Date.parse(deadline));
  }
  let moved = 0;
  for (const { path, deadline } of answered) {
    const { execution } = await callers.line.get<{ execution: ShownExecution }>(path);
    if (!deadline || execution.waitingFor[0]?.deadline !== deadline) moved++;
  }
  return [
    atLeast('deadlines compared', EACH, answered.length),
    atMost('deadlines that moved', 0, moved),
    atMost('waits that timed out early', 0, latenessMs.filter((ms) => ms < 0).length),
    atLeast('waits that were left to time out', EACH, latenessMs.length),
    // A timer that began again from nothing would be later than this.
    {
      ...atMost('latest timeout, ms after its deadline', HASTY_WAIT_MS, Math.max(0, ...latenessMs)),
      isTarget: true,
    },
  ];
}

async function terminate(address: string, runs: Run[]): Promise<void> {
  const connection = await Connection.connect({ address });
  try {
    const { workflow } = new Client({ connection });
    for (const run of runs) await workflow.getHandle(workflowIdOf(run)).terminate('Chaos run');
  } finally {
    await connection.close();
  }
}
