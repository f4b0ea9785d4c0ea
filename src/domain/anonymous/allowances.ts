import { sql } from 'kysely';
import type { Change } from '../change.js';
import { after, SECOND_MS } from '../clock.js';
import { derivedId } from '../ids.js';
import { Refusal } from '../refusal.js';

/** So many uses in a window that opens with the first. */
export interface Allowance {
  name: string;
  uses: number;
  windowMs: number;
  refusal: string;
}

const FORGOTTEN_AT_ONCE = 100;

/** Counts one use, or refuses. The row stays locked until the commit, and a rollback gives the use back. */
export async function spendAllowance(
  { tx, now }: Change,
  allowance: Allowance,
  holder: string,
): Promise<void> {
  const isOver = sql`allowances.resets_at <= ${now}`;
  const { used, resetsAt } = await tx
    .insertInto('allowances')
    .values({ id: derivedId(allowance.name, holder), used: 1, resetsAt: after(now, allowance.windowMs) })
    .onConflict((conflict) =>
      conflict.column('id').doUpdateSet({
        used: sql`case when ${isOver} then 1 else allowances.used + 1 end`,
        resetsAt: sql`case when ${isOver} then excluded.resets_at else allowances.resets_at end`,
      }),
    )
    .returning(['used', 'resetsAt'])
    .executeTakeFirstOrThrow();
  if (used <= allowance.uses) return;
  const retryAfterSeconds = Math.ceil((resetsAt.getTime() - now.getTime()) / SECOND_MS);
  throw new Refusal('rate_limited', allowance.refusal, { retryAfterSeconds });
}

/** Leaves a mark that is kept at least until then. Returns false if it was there already. */
export async function leaveMark({ tx }: Change, id: string, until: Date): Promise<boolean> {
  const added = await tx
    .insertInto('allowances')
    .values({ id, used: 1, resetsAt: until })
    .onConflict((conflict) => conflict.doNothing())
    .returning('id')
    .executeTakeFirst();
  return added !== undefined;
}

/** Removes more rows than a request can add, so the table stays as small as the traffic of one window. */
export async function forgetOldAllowances({ tx, now }: Change): Promise<void> {
  await sql`delete from allowances where id = any(array(
    select id from allowances where resets_at <= ${now}
    order by resets_at limit ${FORGOTTEN_AT_ONCE} for update skip locked))`.execute(tx);
}
