import { randomUUID } from 'node:crypto';
import type { Insertable, Transaction } from 'kysely';
import { after, SECOND_MS } from './clock.js';
import { writeWithNext } from './db/pipeline.js';
import type { Schema } from './db/schema.js';
import type { Envelope, Message, OutboxEntry } from './messages/envelope.js';
import type { Run, Signal } from './runs.js';
import type { BusinessSettings } from './store.js';
import { isPublished, type TimelineType } from './timeline.js';

export interface Committed {
  noted: { subjectId: string; type: TimelineType }[];
  /** Starts and signals, already leased to this process so that it can try them at once. */
  leased: OutboxEntry[];
  /** True if the relay has something new to claim. */
  hasQueued: boolean;
}

/** How long other relays leave a start or signal to the process that wrote it. */
const WRITER_LEASE_MS = 5 * SECOND_MS;

/** One transaction in progress: who is acting, when, and what must follow if it commits. */
export class Change {
  readonly #timeline: Insertable<Schema['timeline']>[] = [];
  readonly #queued: Insertable<Schema['outbox']>[] = [];
  readonly #leased: OutboxEntry[] = [];

  constructor(
    readonly tx: Transaction<Schema>,
    readonly now: Date,
    public actor: string,
    readonly settings: BusinessSettings,
  ) {}

  /** Attributes part of the change to someone else, such as a timeout that a late request merely noticed. */
  async as<T>(actor: string, work: () => Promise<T>): Promise<T> {
    const original = this.actor;
    this.actor = actor;
    try {
      return await work();
    } finally {
      this.actor = original;
    }
  }

  /** Adds to a subject's timeline, and tells the operator's systems if the type is a published one. */
  note(subjectId: string, type: TimelineType, data: Record<string, unknown> = {}): void {
    this.#timeline.push({ subjectId, type, data, actor: this.actor, at: this.now });
    if (!isPublished(type)) return;
    const body = JSON.stringify({ type, timestamp: this.now, data: { id: subjectId, ...data } });
    for (const to of this.settings.webhookUrls) {
      this.send(randomUUID(), subjectId, { channel: 'webhook', kind: type, to, body });
    }
  }

  /** Queues a message. A second one with the same id is ignored. */
  send(id: string, subjectId: string, message: Message): void {
    this.#queued.push({ ...this.#row(id, subjectId, message), recipient: message.to });
  }

  /** Asks the relay to look at what the gateway now says about a payment attempt. */
  checkGateway(attempt: { id: string; reservationId: string }, topic: 'payment' | 'refunds'): void {
    const envelope: Envelope = { channel: 'gateway_check', attemptId: attempt.id, topic };
    this.#queued.push(this.#row(randomUUID(), attempt.reservationId, envelope));
  }

  start(run: Run): void {
    this.#lease(run.id, { channel: 'start', run });
  }

  /** For a run that can wait. The relay starts these a few at a time, so a rush is answered first. */
  startInTurn(run: Run): void {
    this.#queued.push(this.#row(randomUUID(), run.id, { channel: 'start', run }));
  }

  signal(run: Run, signal: Signal): void {
    this.#lease(run.id, { channel: 'signal', run, signal });
  }

  /** Writes everything gathered above, in the commit's own round trip. */
  async flush(): Promise<Committed> {
    const leasedRows = this.#leased.map(({ id, subjectId, envelope }) => ({
      ...this.#row(id, subjectId, envelope),
      attempts: 1,
      availableAt: after(this.now, WRITER_LEASE_MS),
    }));
    await this.#insert(this.#timeline, [...this.#queued, ...leasedRows]);
    return {
      noted: this.#timeline,
      leased: this.#leased,
      hasQueued: this.#queued.length > 0,
    };
  }

  async #insert(
    timeline: Insertable<Schema['timeline']>[],
    outbox: Insertable<Schema['outbox']>[],
  ): Promise<void> {
    const { tx } = this;
    if (timeline.length > 0) await writeWithNext(tx, tx.insertInto('timeline').values(timeline));
    if (outbox.length === 0) return;
    const queued = tx.insertInto('outbox').values(outbox);
    await writeWithNext(
      tx,
      queued.onConflict((conflict) => conflict.column('id').doNothing()),
    );
  }

  #lease(subjectId: string, envelope: Envelope): void {
    this.#leased.push({ id: randomUUID(), subjectId, envelope, attempts: 1, createdAt: this.now });
  }

  #row(id: string, subjectId: string, envelope: Envelope): Insertable<Schema['outbox']> {
    const { channel } = envelope;
    return { id, subjectId, channel, envelope, createdAt: this.now, availableAt: this.now };
  }
}
