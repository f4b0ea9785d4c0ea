import { sql } from 'kysely';
import { before, SECOND_MS, type Clock } from '../clock.js';
import type { Database } from '../db/schema.js';
import { tooManyBookings } from './booking-line.js';

export interface BacklogLimits {
  maxLength: number;
  maxAgeMs: number;
}

const READ_EVERY_MS = SECOND_MS;
/** A few old holds are a fault of their own, which the attention queue shows. They must not close every lot. */
const FEWEST_OLD_HOLDS = 10;

/** The holds that no worker has begun. New bookings are refused while theirs would run out behind these. */
export class Backlog {
  #isFull = false;
  #readAtMs = -Infinity;
  #reading: Promise<void> | undefined;

  constructor(
    private readonly db: Database,
    private readonly clock: Clock,
    private readonly limits: BacklogLimits,
  ) {}

  /** Admits on the last reading, and renews it in the background. It refuses only on a fresh one. */
  async admit(): Promise<void> {
    const nowMs = this.clock().getTime();
    if (!this.#reading && Math.abs(nowMs - this.#readAtMs) >= READ_EVERY_MS) {
      this.#readAtMs = nowMs;
      this.#reading = this.#read();
    }
    if (this.#isFull) await this.#reading;
    if (this.#isFull) throw tooManyBookings();
  }

  async #read(): Promise<void> {
    const { maxLength, maxAgeMs } = this.limits;
    // If the database is down, the booking's own query says so.
    const held = await countHeld(this.db, before(this.clock(), maxAgeMs)).catch(() => undefined);
    if (held) this.#isFull = held.all >= maxLength || held.old >= FEWEST_OLD_HOLDS;
    this.#reading = undefined;
  }
}

function countHeld(db: Database, oldBefore: Date): Promise<{ all: number; old: number }> {
  return db
    .selectFrom('reservations')
    .select([
      sql<number>`count(*)::int`.as('all'),
      sql<number>`count(*) filter (where created_at < ${oldBefore})::int`.as('old'),
    ])
    .where('status', '=', sql.lit('HELD'))
    .executeTakeFirstOrThrow();
}
