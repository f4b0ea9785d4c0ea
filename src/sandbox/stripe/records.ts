import type { Reply } from '../http.js';
import type { BookedDispute, RefundStatus } from '../types.js';

export type Metadata = Record<string, string>;

/** An object as Stripe's API shows it. */
export interface WireObject {
  id: string;
  livemode: boolean;
  [field: string]: unknown;
}

export interface GatewayRecord {
  id: string;
  /** In seconds. */
  created: number;
  livemode: boolean;
  reservationId: string | null;
}

interface MoneyRecord extends GatewayRecord {
  amount: number;
  currency: string;
  metadata: Metadata;
}

export interface Intent extends MoneyRecord {
  status: 'requires_payment_method' | 'requires_confirmation' | 'requires_action' | 'succeeded' | 'canceled';
  description?: string;
  card?: string;
  returnUrl?: string;
  /** The key that the books show beside its charge. */
  idempotencyKey?: string;
  checkoutId?: string;
  chargeId?: string;
  lastError?: { type: 'card_error'; code: string; decline_code?: string; message: string };
  cancellationReason?: string;
}

/** One try at a card. Stripe lists the declined ones too. */
export interface Charge extends MoneyRecord {
  paid: boolean;
  intentId: string;
  idempotencyKey: string | null;
}

export interface Checkout extends MoneyRecord {
  status: 'open' | 'complete' | 'expired';
  description: string;
  expiresAt: number;
  successUrl: string;
  cancelUrl?: string;
  clientReferenceId?: string;
  intentMetadata: Metadata;
  idempotencyKey?: string;
  intentId?: string;
}

export interface Refund extends MoneyRecord {
  status: RefundStatus;
  intentId: string;
  chargeId: string;
  reason?: string;
}

export interface Dispute extends MoneyRecord {
  status: BookedDispute['status'];
  intentId: string;
  chargeId: string;
}

export interface StripeEvent extends GatewayRecord {
  type: string;
  /** As it stood when the event happened. */
  object: WireObject;
}

/** What an idempotency key replays. */
export interface SavedResult {
  id: string;
  created: number;
  fingerprint: string;
  reply: Reply;
}
