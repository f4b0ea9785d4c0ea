/** What the gateway says about a payment intent or a checkout, in Holdfast's words. */
export interface GatewayPayment {
  /** The object we hold on to: a payment intent or a checkout session. */
  gatewayId: string;
  /** The intent that carries the money. A checkout has none until the payer tries. */
  intentId: string | null;
  state: GatewayPaymentState;
  /** When paid, what was really received. */
  amountMinor: number;
  /** ISO 4217, upper case. */
  currency: string;
  /** Where the payer must go, while the state is `needs_payer`. */
  payerUrl: string | null;
}

export type GatewayPaymentState =
  /** Created with a card attached, and not charged: confirming it may take the money. */
  | 'unconfirmed'
  /** An open checkout, or a card that asks for 3-D Secure. */
  | 'needs_payer'
  /** The gateway is still working on it. */
  | 'processing'
  /** The last try was refused. It stays payable until it is voided. */
  | 'declined'
  | 'paid'
  /** Final: it can never take money. */
  | 'void';

export interface GatewayRefund {
  gatewayId: string;
  intentId: string;
  /** Our id, from its metadata. A refund made in the gateway's dashboard has none. */
  refundId: string | null;
  state: 'pending' | 'succeeded' | 'failed';
  amountMinor: number;
  currency: string;
  failureReason: string | null;
  createdAt: Date;
}

export interface GatewayDispute {
  gatewayId: string;
  intentId: string;
  /** `won` covers every ending that leaves the money with us. */
  state: 'open' | 'won' | 'lost';
  amountMinor: number;
}

/** Money that the gateway has taken, as the audit sees it. */
export interface GatewayCharge {
  intentId: string;
  reservationId: string | null;
  amountMinor: number;
  currency: string;
  createdAt: Date;
}

/** A verified webhook. It is only a hint to go and look: its payload may be stale or out of order. */
export interface GatewayNotice {
  messageId: string;
  type: string;
  /** Null for event types that Holdfast has no use for. */
  topic: 'payment' | 'refund' | 'dispute' | null;
  /** True if the event says that money was taken. */
  claimsPaid: boolean;
  livemode: boolean;
  objectId: string | null;
  intentId: string | null;
  attemptId: string | null;
  reservationId: string | null;
}
