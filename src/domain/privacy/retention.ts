import { before } from '../clock.js';
import { SYSTEM, transact, type Store } from '../store.js';
import { eraseReservations, eraseTickets, idsOf } from './erase.js';
import { settledReservations, settledTickets } from './settled.js';

/** Small enough that no lock is held for long. */
const BATCH_SIZE = 500;

/** Erases the personal data of everything that is settled and has been over for longer than `keepForMs`. */
export async function eraseExpired(store: Store, keepForMs: number): Promise<void> {
  const { db } = store;
  const overBy = before(store.clock(), keepForMs);
  await inBatches(
    (afterId) =>
      settledReservations(db, overBy).where('id', '>', afterId).orderBy('id').limit(BATCH_SIZE).execute(),
    (ids) => transact(store, SYSTEM, (change) => eraseReservations(change, ids)),
  );
  const tickets = settledTickets(db).where('finishedAt', '<=', overBy);
  await inBatches(
    (afterId) => tickets.where('id', '>', afterId).orderBy('id').limit(BATCH_SIZE).execute(),
    (ids) => transact(store, SYSTEM, (change) => eraseTickets(change, ids)),
  );
}

async function inBatches(
  read: (afterId: string) => Promise<{ id: string }[]>,
  erase: (ids: string[]) => Promise<unknown>,
): Promise<void> {
  for (let ids = idsOf(await read('')); ids.length > 0; ids = idsOf(await read(ids.at(-1) ?? '')))
    await erase(ids);
}
