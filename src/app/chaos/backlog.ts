import { setTimeout as sleep } from 'node:timers/promises';
import { listOwedRuns } from '../../domain/attention/owed-runs.js';
import type { Database } from '../../domain/db/schema.js';
import { readOutboxLag } from '../../domain/messages/outbox.js';
import type { Run } from '../../domain/runs.js';
import type { SandboxClient } from '../../sandbox/client.js';
import { withProgress, type OnProgress } from '../local/progress.js';
import type { Callers } from './callers.js';
import { sumOf } from './checker/groups.js';
import { PATIENCE_MS, until } from './pacing.js';

/** The work still under way. It reads Holdfast's database, so it can fail a run but never vouch for one. */
export class Backlog {
  constructor(
    private readonly db: Database,
    private readonly sandbox: SandboxClient,
    private readonly callers: Callers,
  ) {}

  runs(): Promise<Run[]> {
    return listOwedRuns(this.db);
  }

  async outbox(): Promise<number> {
    return sumOf(await readOutboxLag(this.db), ({ pending }) => pending);
  }

  /** Returns when nothing is left, or when the backlog has stopped shrinking. What is left then fails the run. */
  settle(onProgress: OnProgress): Promise<void> {
    return withProgress(onProgress, 'Letting everything settle', async () => {
      let least = { size: Infinity, at: performance.now() };
      // Twice, because work can move from one place to another between the reads.
      for (let emptyLooks = 0; emptyLooks < 2 && performance.now() < least.at + PATIENCE_MS;) {
        const size = (await this.runs()).length + (await this.#inTransit());
        if (size < least.size) least = { size, at: performance.now() };
        emptyLooks = size === 0 ? emptyLooks + 1 : 0;
        await sleep(250);
      }
    });
  }

  /** Returns when every run that is left is waiting for a payer or an approver. */
  async untilQuiet(): Promise<void> {
    await until('the service to go quiet', async () => {
      if ((await this.#inTransit()) > 0) return false;
      for (const run of await this.runs()) if (!(await this.#isSuspended(run))) return false;
      return (await this.#inTransit()) === 0;
    });
  }

  async #inTransit(): Promise<number> {
    const queued = await this.outbox();
    const { pendingWebhooks, inFlight } = await this.sandbox.counts();
    return queued + pendingWebhooks + inFlight;
  }

  async #isSuspended({ workflow, id }: Run): Promise<boolean> {
    if (workflow !== 'ticketApproval' && workflow !== 'reserveAndPrepay') return false;
    const shown = await (workflow === 'ticketApproval'
      ? this.callers.ticket(id)
      : this.callers.reservation(id));
    return shown.execution.status === 'SUSPENDED';
  }
}
