import { setTimeout as sleep } from 'node:timers/promises';
import { sql } from 'kysely';
import { inParallel, until } from '../../src/app/chaos/pacing.js';
import { workflowIdOf } from '../../src/domain/runs.js';
import { alternate, expectStatus, median, residentMb, timeMs } from '../support/measure.js';
import { withRig, type Bench, type Rig } from '../support/rig.js';
import { Side } from '../support/side.js';

const EXTERNAL = { payment: { method: 'external' } };
const FEW = 50;
/** One turn of the sweep, so that its queries are counted. */
const IDLE_MS = 16_000;

/** What suspended runs cost: 5,000 of them against 50. */
export function waits({ report, rounds, scaled, progress }: Bench): Promise<void> {
  return withRig(async (rig) => {
    const settings = { PAYMENT_WAIT: '2h' };
    const many = new Waiting(rig, await Side.start(rig, 'many', { settings }));
    const few = new Waiting(rig, await Side.start(rig, 'few', { settings }));
    const count = scaled(5000);
    progress(`Suspending ${count} runs`);
    await many.suspend(count);
    await few.suspend(FEW);
    report.figure(`Service memory with ${count} runs suspended`, 'MB', [
      await residentMb(many.side.service.pid),
    ]);

    progress('Resuming them');
    for (const waiting of [many, few]) await waiting.resumeMs(FEW);
    const latency = await alternate(rounds, {
      many: () => many.resumeMs(scaled(40)),
      few: () => few.resumeMs(scaled(40)),
    });
    report.figure(`Webhook to finished run: ${count} suspended`, 'ms', latency.many);
    report.figure(`Webhook to finished run: ${FEW} suspended`, 'ms', latency.few);
    report.ratio('manyWaitsVsFew', latency.many, latency.few, { atMost: 1.5 });

    progress('Leaving them alone');
    // PostgreSQL reports a connection's counts up to ten seconds late.
    await sleep(11_000);
    const [withMany, withFew] = await Promise.all([
      many.idleTransactionsPerSecond(),
      few.idleTransactionsPerSecond(),
    ]);
    report.figure(`Idle database transactions: ${count} suspended`, 'per second', [withMany]);
    report.figure(`Idle database transactions: ${FEW} suspended`, 'per second', [withFew]);
    report.figure('Suspended runs with a task or activity, of 100', 'runs', [await many.countBusy(100)]);
    await Promise.all([many.side.stop(), few.side.stop()]);
  });
}

class Waiting {
  /** Oldest first. */
  readonly #ids: string[] = [];

  constructor(
    private readonly rig: Rig,
    readonly side: Side,
  ) {}

  async suspend(count: number): Promise<void> {
    this.#ids.push(
      ...(await inParallel(count, 32, async () => expectStatus(await this.side.book(EXTERNAL), 202).id)),
    );
    const query = `TaskQueue = '${this.side.name}' AND ExecutionStatus = 'Running'`;
    const open = this.side.db
      .selectFrom('waits')
      .select(sql<number>`count(*)::int`.as('count'))
      .where('status', '=', 'OPEN');
    await until(
      'every run to be suspended',
      async () => {
        const [runs, waits] = await Promise.all([
          this.rig.client.workflow.count(query),
          open.executeTakeFirstOrThrow(),
        ]);
        return runs.count === this.#ids.length && waits.count === this.#ids.length;
      },
      250,
    );
  }

  /** Pays the oldest runs, which are the least likely to be cached, and then replaces them. */
  async resumeMs(count: number): Promise<number> {
    const times: number[] = [];
    for (const id of this.#ids.splice(0, count)) {
      const event = {
        name: 'payment.confirmed',
        key: id,
        data: { transactionId: id, amountMinor: 750, currency: 'EUR' },
      };
      times.push(
        await timeMs(async () => {
          expectStatus(
            await this.side.service.api.postEvent(this.rig.environment.EVENTS_WEBHOOK_SECRET, event),
            200,
          );
          const status: unknown = await this.#handle(id).result();
          if (status !== 'COMPLETED') throw new Error(`Run ${id} ended ${String(status)}`);
        }),
      );
    }
    await this.suspend(times.length);
    return median(times);
  }

  async idleTransactionsPerSecond(): Promise<number> {
    const read = async (): Promise<number> => {
      const { rows } = await sql<{ count: number }>`
        select xact_commit::int as count from pg_stat_database where datname = current_database()`.execute(
        this.side.db,
      );
      return rows[0]?.count ?? NaN;
    };
    const before = await read();
    await sleep(IDLE_MS);
    return ((await read()) - before) / (IDLE_MS / 1000);
  }

  /** A run takes a worker's slot only while it has a workflow task or an activity. */
  async countBusy(sample: number): Promise<number> {
    const step = Math.max(1, Math.floor(this.#ids.length / sample));
    const ids = this.#ids.filter((_, index) => index % step === 0).slice(0, sample);
    const descriptions = await Promise.all(ids.map((id) => this.#handle(id).describe()));
    return descriptions.filter(({ raw }) => raw.pendingWorkflowTask ?? raw.pendingActivities?.length).length;
  }

  #handle(id: string): ReturnType<Rig['client']['workflow']['getHandle']> {
    return this.rig.client.workflow.getHandle(workflowIdOf({ workflow: 'reserveAndPrepay', id }));
  }
}
