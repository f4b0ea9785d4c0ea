import { randomUUID } from 'node:crypto';
import type { Journal, Row, Table } from './journal.js';
import type {
  Charge,
  Checkout,
  Dispute,
  Intent,
  Refund,
  SavedResult,
  StripeEvent,
} from './stripe/records.js';
import type { BookedConfirm, BookedMessage, FaultMode } from './types.js';

/** Everything that the sandbox remembers. */
export class Store {
  readonly intents: Table<Intent>;
  readonly checkouts: Table<Checkout>;
  readonly charges: Table<Charge, 'reservation'>;
  readonly confirms: Table<BookedConfirm & Row, 'reservation'>;
  readonly refunds: Table<Refund, 'reservation' | 'intent'>;
  readonly disputes: Table<Dispute, 'reservation' | 'intent'>;
  readonly events: Table<StripeEvent, 'reservation'>;
  readonly results: Table<SavedResult>;
  readonly messages: Table<BookedMessage, 'to'>;
  private readonly counters: Table<{ id: Counter; count: number }>;

  constructor(journal: Journal) {
    const reservation = (row: { reservationId: string | null }): string | null => row.reservationId;
    const intent = (row: { intentId: string }): string => row.intentId;
    this.intents = journal.table('intents', {});
    this.checkouts = journal.table('checkouts', {});
    this.charges = journal.table<Charge, 'reservation'>('charges', { reservation });
    this.confirms = journal.table<BookedConfirm & Row, 'reservation'>('confirms', { reservation });
    this.refunds = journal.table<Refund, 'reservation' | 'intent'>('refunds', { reservation, intent });
    this.disputes = journal.table<Dispute, 'reservation' | 'intent'>('disputes', { reservation, intent });
    this.events = journal.table<StripeEvent, 'reservation'>('events', { reservation });
    this.results = journal.table('results', {});
    this.messages = journal.table('messages', { to: (message: BookedMessage) => message.to });
    this.counters = journal.table('counters', {});
  }

  count(counter: Counter): number {
    return this.counters.get(counter)?.count ?? 0;
  }

  increment(counter: Counter): void {
    this.counters.save({ id: counter, count: this.count(counter) + 1 });
  }
}

type Counter = FaultMode | 'gatewayRequests' | 'paidCharges' | 'keyPurges';

export function newId(prefix: string): string {
  return prefix + randomUUID().replaceAll('-', '');
}
