import type { Generated, Kysely, Selectable } from 'kysely';
import type { Role } from '../access/roles.js';
import type { AttentionKind } from '../attention/kinds.js';
import type { Envelope } from '../messages/envelope.js';
import type { Run } from '../runs.js';
import type { Category, Priority } from '../tickets/classify.js';
import type { TicketPolicy } from '../tickets/policy.js';
import type { TimelineType } from '../timeline.js';

export type Database = Kysely<Schema>;

export interface Schema {
  apiKeys: ApiKeysTable;
  lots: LotsTable;
  spots: SpotsTable;
  reservations: ReservationsTable;
  holds: HoldsTable;
  timeline: TimelineTable;
  paymentAttempts: PaymentAttemptsTable;
  ledger: LedgerTable;
  refunds: RefundsTable;
  breaker: BreakerTable;
  waits: WaitsTable;
  events: EventsTable;
  ticketPolicy: { policy: TicketPolicy };
  tickets: TicketsTable;
  outbox: OutboxTable;
  webhookDeliveries: WebhookDeliveriesTable;
  attention: AttentionTable;
  schedules: { name: string; dueAt: Date };
  sessions: { tokenHash: string; keyId: string; expiresAt: Date };
  allowances: { id: string; used: number; resetsAt: Date };
}

export type Lot = Selectable<LotsTable>;
export type Reservation = Selectable<ReservationsTable>;
export type PaymentAttempt = Selectable<PaymentAttemptsTable>;
export type LedgerEntry = Selectable<LedgerTable>;
export type Refund = Selectable<RefundsTable>;
export type Wait = Selectable<WaitsTable>;
export type Ticket = Selectable<TicketsTable>;
export type AttentionItem = Selectable<AttentionTable>;

interface ApiKeysTable {
  id: string;
  seq: Generated<string>;
  name: string;
  role: Role;
  email: string | null;
  keyHash: string;
  createdAt: Date;
  revokedAt: Date | null;
  /** Revoked only because HOLDFAST_ADMIN_KEY changed. */
  isReplaced: Generated<boolean>;
}

interface LotsTable {
  id: string;
  seq: Generated<string>;
  name: string;
  timeZone: string;
  country: string | null;
  currency: string;
  hourlyRateMinor: number;
  allowPayAtGate: boolean;
  freeCancellationMinutes: number;
  cancellationFeePercent: number;
  isPublic: boolean;
  anonymousSharePercent: number;
}

interface SpotsTable {
  lotId: string;
  name: string;
  position: number;
  state: 'OPEN' | 'CLOSED' | 'REMOVED';
}

/** What makes a creating request safe to repeat. */
export interface RequestIdentity {
  callerId: string;
  idempotencyKey: string;
  requestHash: string;
}

export type Reason = 'card_declined' | 'payment_expired' | 'gateway_unavailable' | 'not_paid' | 'cancelled';

interface ReservationsTable extends RequestIdentity {
  id: string;
  seq: Generated<string>;
  code: string;
  lotId: string;
  lotName: string;
  timeZone: string;
  spot: string;
  startsAt: Date;
  endsAt: Date;
  // Personal data: null once erased.
  linkToken: string | null;
  plate: string | null;
  phone: string | null;
  email: string | null;
  paymentToken: string | null;
  paymentMethod: 'card' | 'checkout' | 'external';
  status: 'HELD' | 'PAYMENT_PENDING' | 'PAY_AT_GATE' | 'COMPLETED' | 'CANCELLED';
  reason: Reason | null;
  currency: string;
  /** The price, frozen at booking. */
  amountMinor: number;
  /** What the operator should end up keeping: the price, less cancellation and granted refunds. */
  costMinor: number;
  // Totals of the ledger and the refunds. Only `recount` writes them.
  paidMinor: Generated<number>;
  refundedMinor: Generated<number>;
  refundingMinor: Generated<number>;
  disputedMinor: Generated<number>;
  allowPayAtGate: boolean;
  freeCancellationUntil: Date;
  cancellationFeeMinor: number;
  payBy: Date;
  /** Until then the caller is waiting, and hears of a refusal itself. */
  answerBy: Date;
  createdAt: Date;
  bookedAt: Date | null;
  checkedInAt: Date | null;
  linkRequestedAt: Date | null;
  cancelledAt: Date | null;
  chargeUndoneAt: Date | null;
  releasedAt: Date | null;
}

interface HoldsTable {
  reservationId: string;
  lotId: string;
  spot: string;
  during: string;
}

interface TimelineTable {
  subjectId: string;
  seq: Generated<string>;
  at: Date;
  actor: string;
  type: TimelineType;
  data: Record<string, unknown>;
}

interface PaymentAttemptsTable {
  id: string;
  reservationId: string;
  number: number;
  status: 'OPEN' | 'PAID' | 'VOID';
  amountMinor: number;
  gatewayId: string;
  intentId: string | null;
  payerUrl: string | null;
  createdAt: Date;
  voidOrderedAt: Date | null;
}

interface LedgerTable {
  id: string;
  seq: Generated<string>;
  reservationId: string;
  /** The payment that this entry is about; for a payment, its own id. */
  paymentId: string;
  kind: 'payment' | 'refund' | 'refund_reversal' | 'repayment' | 'dispute' | 'dispute_reversal';
  method: 'gateway' | 'external' | 'cash' | 'upi' | 'by_hand';
  /** Positive when money comes in. */
  amountMinor: number;
  currency: string;
  /** The other side's id: an intent, a refund, a dispute or a bank's transaction. */
  reference: string | null;
  actor: string;
  at: Date;
}

interface RefundsTable {
  id: string;
  seq: Generated<string>;
  reservationId: string;
  paymentId: string;
  cause: string;
  status: 'ORDERED' | 'PENDING' | 'SUCCEEDED' | 'FAILED' | 'BY_HAND' | 'REPAID' | 'VOID';
  amountMinor: number;
  currency: string;
  /** Raised only to escape an error that the idempotency key keeps replaying. */
  keyRound: Generated<number>;
  gatewayId: string | null;
  failureReason: string | null;
  createdAt: Date;
}

interface BreakerTable {
  name: string;
  state: 'CLOSED' | 'OPEN' | 'HALF_OPEN';
  failures: number;
  generation: number;
  blockedUntil: Date | null;
}

interface WaitsTable {
  id: string;
  workflow: Run['workflow'];
  /** The business key: the id of the reservation or ticket that waits. */
  key: string;
  step: string;
  events: string[];
  needs: 'any' | 'all';
  /** An event that ends the wait at once, whatever else it needs. */
  endsOn: string | null;
  status: 'OPEN' | 'ANSWERED' | 'TIMED_OUT' | 'WITHDRAWN';
  openedAt: Date;
  deadline: Date;
}

interface EventsTable {
  source: 'events' | 'stripe' | 'gateway' | 'decision';
  messageId: string;
  seq: Generated<string>;
  name: string;
  key: string | null;
  data: Record<string, unknown>;
  receivedAt: Date;
  /** Arrived early: the next wait on its key may take it. */
  isKept: Generated<boolean>;
  waitId: string | null;
}

interface TicketsTable extends RequestIdentity {
  id: string;
  seq: Generated<string>;
  openedBy: string;
  subject: string;
  description: string | null;
  phone: string | null;
  email: string | null;
  reservationId: string | null;
  refundMinor: number;
  currency: string | null;
  policy: TicketPolicy;
  approvalsNeeded: number;
  category: Category | null;
  priority: Priority | null;
  status: 'AWAITING_APPROVAL' | 'ESCALATED' | 'APPROVED' | 'REJECTED' | 'EXPIRED';
  waitId: string;
  decision: 'approved' | 'rejected' | 'auto-approved' | 'auto-rejected' | null;
  approver: string | null;
  grantedMinor: number | null;
  shortfallReason: 'disputed' | 'nothing_left' | null;
  createdAt: Date;
  notifiedAt: Date | null;
  decidedAt: Date | null;
  finishedAt: Date | null;
}

interface OutboxTable {
  id: string;
  seq: Generated<string>;
  subjectId: string;
  channel: Envelope['channel'];
  /** Set on messages, which keep their order per subject, channel and recipient. */
  recipient: string | null;
  envelope: Envelope;
  status: Generated<'PENDING' | 'SENT' | 'PARKED' | 'DROPPED'>;
  attempts: Generated<number>;
  createdAt: Date;
  /** The end of a relay's lease, or of the backoff after a failure. */
  availableAt: Date;
  sentAt: Date | null;
  providerId: string | null;
  deliveryStatus: string | null;
  lastError: string | null;
}

interface WebhookDeliveriesTable {
  seq: Generated<string>;
  messageId: string;
  subjectId: string;
  type: string;
  endpoint: string;
  attempt: number;
  succeeded: boolean;
  result: string;
  at: Date;
}

interface AttentionTable {
  id: string;
  seq: Generated<string>;
  kind: AttentionKind;
  /** What its actions act on: a refund, a message, a run. */
  reference: string;
  reservationId: string | null;
  ticketId: string | null;
  summary: string;
  amountMinor: number | null;
  currency: string | null;
  raisedAt: Date;
  alertedAt: Date | null;
  resolvedAt: Date | null;
  resolvedBy: string | null;
  resolution: string | null;
}
