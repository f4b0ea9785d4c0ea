import { sql } from 'kysely';
import { batched } from '../db/batched.js';
import type { Database, RequestIdentity } from '../db/schema.js';
import { hasFreeSpot } from '../lots/holds.js';
import type { Stay } from '../lots/stay.js';
import { BREAKER_COLUMNS, type BreakerState } from '../payments/breaker-state.js';

interface Question extends Stay, RequestIdentity {
  lotId: string;
}

/** What a booking needs to know before it opens a transaction. Most refusals end here. */
export interface Outlook {
  isRepeat: boolean;
  isFree: boolean;
  breaker: BreakerState;
}

/** A rush asks about one stay many times over, so each stay is looked up once. */
export const lookAhead = batched((db, questions: readonly Question[]): Promise<Outlook[]> => {
  const stayOf = ({ lotId, startsAt, endsAt }: Question): string => `${lotId} ${+startsAt} ${+endsAt}`;
  const stays = questions.map(stayOf);
  const reads = new Map<string, ReturnType<typeof read>>();
  return Promise.all(
    questions.map(async (question) => {
      const stay = stayOf(question);
      const reading =
        reads.get(stay) ??
        read(
          db,
          question,
          questions.filter((_, index) => stays[index] === stay),
        );
      reads.set(stay, reading);
      const { repeats, isFree, ...breaker } = await reading;
      return {
        isRepeat: repeats.includes(`${question.callerId} ${question.idempotencyKey}`),
        isFree,
        breaker,
      };
    }),
  );
});

/** One snapshot, so that a twin's hold is never seen without its reservation. */
function read(
  db: Database,
  stay: Question,
  requests: RequestIdentity[],
): Promise<BreakerState & { repeats: string[]; isFree: boolean }> {
  const [callerIds, keys] = [
    requests.map(({ callerId }) => callerId),
    requests.map(({ idempotencyKey }) => idempotencyKey),
  ];
  return db
    .selectFrom('breaker')
    .select(BREAKER_COLUMNS)
    .select([
      sql<string[]>`array(
        select asked.caller_id || ' ' || asked.key from unnest(${callerIds}::text[], ${keys}::text[]) asked (caller_id, key)
        where (select true from reservations r where r.caller_id = asked.caller_id and r.idempotency_key = asked.key))`.as(
        'repeats',
      ),
      hasFreeSpot(stay.lotId, stay).as('isFree'),
    ])
    .executeTakeFirstOrThrow();
}
