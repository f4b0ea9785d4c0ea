import { sql } from 'kysely';
import type { Change } from '../change.js';
import { ERASED, settledReservations, settledTickets } from './settled.js';

/** Erases those of the reservations that are settled, with their tickets, and returns the ids of both. */
export async function eraseReservations(
  change: Change,
  ids: string[],
): Promise<{ reservations: string[]; tickets: string[] }> {
  const { tx, now } = change;
  const named = sql<string>`any(${ids})`;
  // Locked first, so that the next statement sees any refund or ticket that got in ahead of us.
  await tx
    .selectFrom('reservations')
    .select('id')
    .where('id', '=', named)
    .orderBy('id')
    .forNoKeyUpdate()
    .execute();
  const erased = await tx
    .updateTable('reservations')
    // The hash goes too: a plate or a phone is short enough to be found from it by guessing.
    .set({ plate: null, phone: null, email: null, paymentToken: null, linkToken: null, requestHash: ERASED })
    .where('id', 'in', settledReservations(tx, now).where('id', '=', named))
    .returning('id')
    .execute();
  const reservations = await eraseTraces(change, erased);
  const theirTickets = await tx
    .selectFrom('tickets')
    .select('id')
    .where('reservationId', '=', sql<string>`any(${reservations})`)
    .execute();
  return { reservations, tickets: await eraseTickets(change, idsOf(theirTickets)) };
}

/** Erases those of the tickets that are settled, and returns their ids. */
export async function eraseTickets(change: Change, ids: string[]): Promise<string[]> {
  const erased = await change.tx
    .updateTable('tickets')
    .set({ subject: '(erased)', description: null, phone: null, email: null, requestHash: ERASED })
    .where('id', 'in', settledTickets(change.tx).where('id', '=', sql<string>`any(${ids})`))
    .where('requestHash', '<>', ERASED)
    .returning('id')
    .execute();
  return eraseTraces(change, erased);
}

/** Messages, and whatever staff typed. The rows stay, since their ids stop a message from being sent again. */
async function eraseTraces(change: Change, subjects: { id: string }[]): Promise<string[]> {
  const ids = idsOf(subjects);
  await sql`
    with messages as (
      update outbox set recipient = null, last_error = null,
        envelope = jsonb_build_object('channel', channel, 'kind', envelope->'kind', 'to', '', 'body', '')
      where subject_id = any(${ids}) and channel in ('sms', 'email')
    ), remarks as (
      update timeline set data = data - 'comment' - 'reason'
      where subject_id = any(${ids}) and (data ? 'comment' or type = 'attention.action')
    )
    update attention set resolution = '(erased)'
    where (reservation_id = any(${ids}) or ticket_id = any(${ids})) and resolved_by <> 'system'`.execute(
    change.tx,
  );
  for (const id of ids) change.note(id, 'personal_data.erased');
  return ids;
}

export function idsOf(rows: { id: string }[]): string[] {
  return rows.map(({ id }) => id);
}
