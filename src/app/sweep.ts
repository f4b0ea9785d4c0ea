import type { Logger } from 'pino';
import { reviewOverdue } from '../domain/attention/overdue.js';
import { listOwedRuns, type OwedRun } from '../domain/attention/owed-runs.js';
import { listQueuedStarts } from '../domain/messages/outbox.js';
import { workflowIdOf } from '../domain/runs.js';
import type { Store } from '../domain/store.js';
import type { Engine } from './temporal/engine.js';

export interface SweepSetup {
  store: Store;
  engine: Engine;
  log: Logger;
  overdueAfterMs: number;
}

/** One pass over everything still owed: flags what is overdue, and restarts runs that are gone. */
export async function sweep({ store, engine, log, overdueAfterMs }: SweepSetup): Promise<OwedRun[]> {
  const owed = await listOwedRuns(store.db);
  // First, because it must work while Temporal does not.
  await reviewOverdue(store, owed, overdueAfterMs);
  if (owed.length === 0) return [];

  // These wait their turn in the outbox. Started from here as well, each of a backlog would run twice.
  const queued = new Set((await listQueuedStarts(store.db)).map(workflowIdOf));
  const open = await engine.listOpenWorkflowIds();
  const unseen = new Set(owed.map(workflowIdOf).filter((id) => !open.has(id) && !queued.has(id)));
  if (unseen.size === 0) return [];
  // Some of those have simply finished in the meantime.
  const lost = (await listOwedRuns(store.db)).filter((run) => unseen.has(workflowIdOf(run)));
  for (const { workflow, id } of lost) await engine.start({ workflow, id });
  if (lost.length > 0) log.info({ count: lost.length }, 'The sweep started runs that Temporal did not list');
  return lost;
}
