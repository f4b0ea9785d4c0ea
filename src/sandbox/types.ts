export const FAULT_MODES = [
  'DOWN',
  'FAIL_BEFORE_CHARGE',
  'STORED_500',
  'CHARGE_THEN_TIMEOUT',
  'SLOW',
  'REFUND_THEN_TIMEOUT',
  'NOTIFICATION_FAILURE',
  'SEND_THEN_TIMEOUT',
  'WEBHOOK_LOST',
  'WEBHOOK_DUPLICATE',
  'WEBHOOK_LATE',
] as const;

export type FaultMode = (typeof FAULT_MODES)[number];
export type Channel = 'sms' | 'email';

/** Each plan replaces the last one whole, so `{}` clears every fault. */
export interface FaultPlan {
  seed?: number;
  /** Exclusive shares of the calls that each mode applies to: three modes at 0.1 fail 30%. */
  rates?: Partial<Record<FaultMode, number>>;
  /** Each entry hits the next call that its mode applies to. */
  next?: FaultMode[];
  /** Added to every gateway call. */
  latencyMs?: number;
  slowMs?: number;
  lateMs?: number;
  /** New refunds stay pending until their status is set. */
  pendingRefunds?: boolean;
  /** A call hit by `STORED_500` does its work all the same, as Stripe's sometimes do. */
  stored500MovesMoney?: boolean;
  /** Phone numbers and mail addresses that are refused for good. */
  refusedRecipients?: string[];
  /** Limits the message modes to these channels. */
  channels?: Channel[];
}

export interface Books extends Activity {
  /** Money really taken, oldest first. */
  charges: BookedCharge[];
  refunds: BookedRefund[];
  disputes: BookedDispute[];
  /** Every confirm call received, faulted or not. */
  confirms: BookedConfirm[];
  messages: BookedMessage[];
}

/** The books, with each list's length in place of the list. */
export type Counts = Activity & Record<Exclude<keyof Books, keyof Activity>, number>;

export interface Activity {
  gatewayRequests: number;
  /** Totals since the books were opened; a new plan does not reset them. */
  faultHits: Record<FaultMode, number>;
  /** Stripe events and SMS status callbacks still to be delivered. */
  pendingWebhooks: number;
  /** Gateway calls still running, including slow ones whose caller has left. */
  inFlight: number;
}

export interface BooksFilter {
  /** Narrows everything but the messages. */
  reservationId?: string;
  /** Narrows the messages. */
  to?: string;
}

export interface BookedCharge {
  id: string;
  intentId: string;
  reservationId: string | null;
  /** The key of the confirm, or of the checkout's creation. */
  idempotencyKey: string | null;
  /** In the gateway's units. */
  amount: number;
  /** Lower case, as Stripe spells it. */
  currency: string;
}

export type RefundStatus = 'pending' | 'succeeded' | 'failed';

export interface BookedRefund {
  id: string;
  intentId: string;
  reservationId: string | null;
  /** From the refund's metadata. One made in the dashboard has none. */
  refundId: string | null;
  amount: number;
  currency: string;
  status: RefundStatus;
}

export interface BookedDispute {
  id: string;
  intentId: string;
  reservationId: string | null;
  amount: number;
  currency: string;
  status: 'needs_response' | 'won' | 'lost';
}

export interface BookedConfirm {
  reservationId: string | null;
  /** Null when the call creates and confirms in one. */
  intentId: string | null;
  idempotencyKey: string | null;
}

export interface BookedMessage {
  id: string;
  channel: Channel;
  to: string;
  body: string;
  sentAt: string;
  /** Mail only. */
  subject?: string;
  /** Mail only: the Message-ID header. */
  messageId?: string;
}

export interface WebhookTarget {
  url: string;
  secret: string;
}

export interface EventSummary {
  id: string;
  type: string;
  objectId: string;
  reservationId: string | null;
}

export interface StrayCharge {
  amount: number;
  currency: string;
  reservationId?: string;
  livemode?: boolean;
}

export interface Resend {
  /** Sends the same news under another event id. */
  newId?: boolean;
  flipLivemode?: boolean;
  copies?: number;
}
