export type OutageKind =
  /** No connection, or a 5xx. */
  | 'unavailable'
  /** No answer in time. */
  | 'timeout'
  | 'rate_limited'
  /** A no about one existing object, such as one that the key cannot read. It says nothing of the provider's health. */
  | 'denied'
  /** The same idempotency key is still being worked on. */
  | 'in_flight'
  /** A stored error, which its idempotency key will keep replaying. */
  | 'replayed';

/** The provider gave no usable answer, so the call may or may not have taken effect. */
export class ProviderOutage extends Error {
  override readonly name = 'ProviderOutage';

  constructor(
    readonly kind: OutageKind,
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

/** The provider refused this request for good. The message never repeats personal data. */
export class ProviderRejection extends Error {
  override readonly name = 'ProviderRejection';

  constructor(
    readonly code: string,
    message: string,
  ) {
    super(message);
  }
}
