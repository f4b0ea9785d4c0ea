import { sql } from 'kysely';
import { SECOND_MS } from '../clock.js';
import type { Database, Reservation } from '../db/schema.js';
import type { Store } from '../store.js';
import type { TimelineType } from '../timeline.js';
import { isBooked } from './reservation.js';
import { presentReservation, viewReservation, type ReservationView } from './view.js';

/** How long a caller is kept waiting for an outcome before being told that it is not finished. */
export const ANSWER_WITHIN_MS = 5 * SECOND_MS;

const WORTH_A_LOOK: TimelineType[] = [
  'reservation.completed',
  'reservation.pay_at_gate',
  'reservation.spot_released',
  'wait.opened',
];

/** Lets a caller wait a few seconds for PostgreSQL to have a reservation's outcome. */
export class Outcomes {
  readonly #waiting = new Map<string, Set<() => void>>();
  #nextPoll: NodeJS.Timeout | undefined;

  /** This process's own commits wake a caller at once; `pollEveryMs` is for those of others. */
  constructor(
    private readonly store: Store,
    private readonly pollEveryMs: number,
  ) {
    store.commits.on('commit', ({ noted }) => {
      for (const { subjectId, type } of noted) {
        if (WORTH_A_LOOK.includes(type)) this.#wake(subjectId);
      }
    });
  }

  /** The reservation once it is booked, fully cancelled or waiting for the payer; or as it stands when time is up. */
  async of(reservation: Reservation, waitMs = ANSWER_WITHIN_MS): Promise<ReservationView> {
    const { id, status, releasedAt, linkRequestedAt } = reservation;
    const needsNoRead = (isBooked(reservation) && !linkRequestedAt) || releasedAt !== null;
    if (needsNoRead || (status === 'HELD' && waitMs === 0)) return presentReservation(reservation);

    const giveUpAt = performance.now() + waitMs;
    // Listening starts before each read, so that a commit during the read is not missed.
    let news = this.#news(id, waitMs);
    try {
      let view =
        status === 'HELD' ? presentReservation(reservation) : await viewReservation(this.store.db, id);
      while (view.execution.status === 'RUNNING' && !isBooked(view) && performance.now() < giveUpAt) {
        await news.arrived;
        news = this.#news(id, giveUpAt - performance.now());
        view = await viewReservation(this.store.db, id);
      }
      return view;
    } finally {
      news.end();
    }
  }

  #news(id: string, atMostMs: number): { arrived: Promise<void>; end: () => void } {
    const wakers = this.#waiting.get(id) ?? new Set();
    this.#waiting.set(id, wakers);
    let end = (): void => undefined;
    const arrived = new Promise<void>((resolve) => {
      const timer = setTimeout(() => end(), Math.max(1, atMostMs));
      end = () => {
        clearTimeout(timer);
        if (wakers.delete(end) && wakers.size === 0) this.#waiting.delete(id);
        resolve();
      };
      wakers.add(end);
    });
    this.#pollSoon();
    return { arrived, end };
  }

  #wake(id: string): void {
    this.#waiting.get(id)?.forEach((wake) => wake());
  }

  /** One query for all who wait, so that a crowd of them does not slow the work they are waiting for. */
  #pollSoon(): void {
    if (this.#nextPoll || this.#waiting.size === 0) return;
    this.#nextPoll = setTimeout(() => void this.#poll(), this.pollEveryMs).unref();
  }

  async #poll(): Promise<void> {
    // If the database is down, each caller's last read says so.
    const ids = await thoseWithNews(this.store.db, [...this.#waiting.keys()]).catch(() => []);
    for (const id of ids) this.#wake(id);
    this.#nextPoll = undefined;
    this.#pollSoon();
  }
}

async function thoseWithNews(db: Database, ids: string[]): Promise<string[]> {
  if (ids.length === 0) return [];
  const entries = await db
    .selectFrom('timeline')
    .select('subjectId')
    .where('subjectId', '=', sql<string>`any(${ids})`)
    .where('type', 'in', WORTH_A_LOOK)
    .execute();
  return entries.map(({ subjectId }) => subjectId);
}
