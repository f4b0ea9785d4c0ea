import { after, DAY_MS, HOUR_MS } from './clock.js';
import type { Store } from './store.js';

/** Runs the job if it is due, in one process only. If it fails or its process dies, it is due again in an hour. */
export async function onceADay(
  { db, clock }: Store,
  name: string,
  job: () => Promise<unknown>,
): Promise<void> {
  const now = clock();
  const dueAt = after(now, HOUR_MS);
  // A new installation has nothing to do yet.
  await db
    .insertInto('schedules')
    .values({ name, dueAt })
    .onConflict((conflict) => conflict.doNothing())
    .execute();
  const schedule = db.updateTable('schedules').where('name', '=', name);
  const { numUpdatedRows } = await schedule.set({ dueAt }).where('dueAt', '<=', now).executeTakeFirst();
  if (numUpdatedRows === 0n) return;
  await job();
  await schedule.set({ dueAt: after(now, DAY_MS) }).execute();
}
