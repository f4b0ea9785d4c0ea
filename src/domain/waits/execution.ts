import { sql, type RawBuilder } from 'kysely';
import { z } from 'zod';

const StepStatus = z.enum([
  'PENDING',
  'RUNNING',
  'SUSPENDED',
  'COMPLETED',
  'FAILED',
  'COMPENSATED',
  'SKIPPED',
]);
export type StepStatus = z.infer<typeof StepStatus>;

/** Where a workflow stands. It is worked out from PostgreSQL, so it outlives Temporal's retention. */
export const Execution = z
  .object({
    status: z.enum(['RUNNING', 'SUSPENDED', 'COMPLETED', 'FAILED']),
    waitingFor: z.array(
      z.object({ step: z.string(), events: z.array(z.string()), key: z.string(), deadline: z.date() }),
    ),
    steps: z.array(z.object({ name: z.string(), status: StepStatus })),
  })
  .meta({ id: 'Execution' });
export type Execution = z.infer<typeof Execution>;

export interface OpenWait {
  step: string;
  /** Those not heard yet. */
  events: string[];
  key: string;
  deadline: string;
}

/** The open wait on a key, as a column of the query that reads its reservation or ticket. */
export function openWaitOn(keyColumn: string): RawBuilder<OpenWait | null> {
  return sql<OpenWait | null>`(
    select json_build_object('step', step, 'key', key, 'deadline', deadline, 'events', array(
      select wanted from unnest(events) wanted
      where not exists (select from events e where e.wait_id = w.id and e.name = wanted)))
    from waits w where w.key = ${sql.ref(keyColumn)} and w.status = 'OPEN')`;
}

export function waitingFor(wait: OpenWait | null): Execution['waitingFor'] {
  return wait ? [{ ...wait, deadline: new Date(wait.deadline) }] : [];
}
