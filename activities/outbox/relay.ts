import type { Logger } from 'pino';
import type { Committed } from '../../src/domain/change.js';
import { after, DAY_MS, MINUTE_MS, SECOND_MS } from '../../src/domain/clock.js';
import { isMessage, type Channel, type OutboxEntry } from '../../src/domain/messages/envelope.js';
import { claimDue, markDelivered, park, retryLater } from '../../src/domain/messages/outbox.js';
import { SYSTEM, transact, type Store } from '../../src/domain/store.js';
import { ProviderOutage, ProviderRejection } from '../../src/providers/failures.js';
import { patientDelayMs, type Backoff, type Random } from '../resilience/retry-policy.js';
import type { Deliver } from './deliveries.js';

export interface RelayOptions {
  store: Store;
  deliver: Deliver;
  random: Random;
  log: Logger;
  /** Longer than any one delivery: after it, another relay takes the entry over. */
  leaseMs: number;
}

/**
 * How many claimed entries may be under way, per channel, so that a provider that hangs holds up no other.
 * Starts are few, so that a backlog of them leaves the process free to answer requests.
 */
const ROOM: Record<Channel, number> = {
  start: 4,
  signal: 32,
  gateway_check: 32,
  sms: 32,
  email: 32,
  webhook: 32,
};
/**
 * How many starts and signals a process tries the moment it commits them. Any more would time out in the
 * engine's queue and be sent again, so they wait for their writer's lease to end and are claimed in turn.
 */
export const MAX_AT_ONCE = 128;
const RUSH_GOES_FIRST_MS = 5 * SECOND_MS;
const POLL_EVERY_MS = 500;
const MESSAGE_BACKOFF: Backoff = { baseMs: SECOND_MS, capMs: 2 * MINUTE_MS };
const ERRAND_BACKOFF: Backoff = { baseMs: 250, capMs: 5 * SECOND_MS };
const PARK_AFTER_MS = 3 * DAY_MS;

/** Delivers the outbox, at least once. Any number of relays can run at once: each entry is leased to one. */
export class OutboxRelay {
  readonly #inFlight = new Set<Promise<void>>();
  readonly #room = new Map(Object.entries(ROOM) as [Channel, number][]);
  /** Channels that had more due than room at the last claim. */
  readonly #backlogged = new Set<Channel>();
  #atOnce = 0;
  #rushSince: Date | undefined;
  #poll: NodeJS.Timeout | undefined;
  #claiming: Promise<void> | undefined;
  #isWanted = false;

  constructor(private readonly options: RelayOptions) {}

  start(): void {
    this.options.store.commits.on('commit', this.#onCommit);
    this.#poll = setInterval(() => this.#wake(), POLL_EVERY_MS);
    this.#wake();
  }

  /** Finishes what is under way. The rest stays in the outbox for the next relay. */
  async stop(): Promise<void> {
    this.options.store.commits.off('commit', this.#onCommit);
    clearInterval(this.#poll);
    this.#poll = undefined;
    await this.#claiming;
    await Promise.all(this.#inFlight);
  }

  /** Tries everything that is due, and what becomes due behind it. */
  async drainOnce(): Promise<void> {
    do await Promise.all(this.#inFlight);
    while ((await this.#claim()) > 0);
  }

  readonly #onCommit = ({ leased, hasQueued }: Committed): void => {
    for (const entry of leased.slice(0, MAX_AT_ONCE - this.#atOnce)) {
      this.#atOnce++;
      this.#dispatch(entry, () => this.#atOnce--);
    }
    if (hasQueued) this.#wake();
  };

  /** Wake-ups during a claim become one more claim, so a busy relay works in batches. */
  #wake(): void {
    this.#isWanted = true;
    if (this.#claiming || !this.#poll) return;
    this.#isWanted = false;
    this.#claiming = this.#claim()
      .catch((error: unknown) => this.options.log.warn({ err: error }, 'Could not read the outbox'))
      .then(() => {
        this.#claiming = undefined;
        if (this.#isWanted) this.#wake();
      });
  }

  async #claim(): Promise<number> {
    const { store, leaseMs } = this.options;
    const room = new Map([...this.#room].map(([channel, free]) => [channel, Math.max(0, free)]));
    const now = store.clock();
    room.set('start', this.#roomForStarts(room.get('start') ?? 0, now));
    const entries = await claimDue(store.db, { room, now, leaseUntil: after(now, leaseMs) });
    for (const [channel, free] of room) {
      const isFull = entries.filter(({ envelope }) => envelope.channel === channel).length === free;
      this.#backlogged[isFull ? 'add' : 'delete'](channel);
    }
    for (const entry of entries) this.#dispatchClaimed(entry);
    return entries.length;
  }

  /** A rush of bookings is answered first. If it lasts, runs start beside it, one at a time. */
  #roomForStarts(free: number, now: Date): number {
    const { isCrowded } = this.options.store.bookingLine;
    this.#rushSince = isCrowded ? (this.#rushSince ?? now) : undefined;
    if (!this.#rushSince) return free;
    return free === ROOM.start && now >= after(this.#rushSince, RUSH_GOES_FIRST_MS) ? 1 : 0;
  }

  #dispatchClaimed(entry: OutboxEntry): void {
    const { channel } = entry.envelope;
    const changeRoom = (by: number): void =>
      void this.#room.set(channel, (this.#room.get(channel) ?? 0) + by);
    changeRoom(-1);
    this.#dispatch(entry, () => {
      changeRoom(1);
      if (this.#backlogged.has(channel)) this.#wake();
    });
  }

  #dispatch(entry: OutboxEntry, onEnd: () => void): void {
    const delivery: Promise<void> = this.#attempt(entry)
      .catch((error: unknown) => {
        // The lease runs out and the entry is tried again.
        this.options.log.warn({ err: error, subjectId: entry.subjectId }, 'Could not record a delivery');
        return false;
      })
      .then((hasNext) => {
        this.#inFlight.delete(delivery);
        onEnd();
        if (hasNext) this.#wake();
      });
    this.#inFlight.add(delivery);
  }

  /** Returns true if that has let another message through. */
  async #attempt(entry: OutboxEntry): Promise<boolean> {
    let providerId: string | undefined;
    try {
      providerId = await this.options.deliver(entry);
    } catch (failure) {
      return this.#handleFailure(entry, failure);
    }
    return markDelivered(this.options.store, entry, providerId);
  }

  async #handleFailure(entry: OutboxEntry, failure: unknown): Promise<boolean> {
    const { store, random, log, leaseMs } = this.options;
    const { id, subjectId, envelope, attempts, createdAt } = entry;
    const error = failure instanceof Error ? failure.message : String(failure);
    log.warn({ subjectId, channel: envelope.channel, attempts, error }, 'Delivery failed');

    const now = store.clock();
    const isHopeless = failure instanceof ProviderRejection || now > after(createdAt, PARK_AFTER_MS);
    if (isMessage(envelope) && isHopeless) {
      await transact(store, SYSTEM, (change) => park(change, id, error));
      return true;
    }
    const backoff = isMessage(envelope) ? MESSAGE_BACKOFF : ERRAND_BACKOFF;
    // The provider may still be taking it in. Asked too soon, it would say that it has no such message.
    const mayStillLand =
      isMessage(envelope) && failure instanceof ProviderOutage && failure.kind === 'timeout';
    const delayMs = patientDelayMs(backoff, attempts, failure, random) + (mayStillLand ? leaseMs / 3 : 0);
    await retryLater(store.db, entry, after(now, delayMs), error);
    return false;
  }
}
