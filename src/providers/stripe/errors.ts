import Stripe from 'stripe';
import { noAnswer, retryAfterMs, safeCode } from '../calls.js';
import { type OutageKind, ProviderOutage, ProviderRejection } from '../failures.js';

export type StripeError = InstanceType<typeof Stripe.errors.StripeError>;

/** Says which refusals are the request's own fault. Any other is taken for a fault in our set-up. */
export type RejectionRule = (error: StripeError) => boolean;

const RETRY_DENIED_AFTER_MS = 60_000;

const SET_UP_CODES = new Set([
  'account_invalid',
  'api_key_expired',
  'livemode_mismatch',
  'parameter_unknown',
  'platform_api_key_expired',
  'secret_key_required',
  'testmode_charges_only',
  'tls_version_unsupported',
]);

/** Turns whatever a call threw into an outage or a rejection, without Stripe's text, which quotes tokens. */
export function failureOf(error: unknown, isRejection?: RejectionRule): ProviderOutage | ProviderRejection {
  if (error instanceof ProviderOutage || error instanceof ProviderRejection) return error;
  if (!(error instanceof Stripe.errors.StripeError)) return noAnswer('Stripe', error);
  if (error.statusCode === undefined) return noAnswer('Stripe', error.detail);

  const code = safeCode(error.code) ?? safeCode(error.rawType) ?? 'unknown_error';
  const param = safeCode(error.param);
  const message = `Stripe answered ${error.statusCode} (${code}${param ? `, about ${param}` : ''})`;
  if (isRefusal(error) && !isKeyConflict(error) && !SET_UP_CODES.has(code) && isRejection?.(error)) {
    return new ProviderRejection(code, message);
  }
  return new ProviderOutage(outageKind(error), message, retryAfterMs(error.headers?.['retry-after']));
}

/** As `failureOf`, for a call about an existing object. Stripe may deny that one for ever and still be well. */
export function failureAboutObject(
  error: unknown,
  isRejection?: RejectionRule,
): ProviderOutage | ProviderRejection {
  const failure = failureOf(error, isRejection);
  const isDenied = isRefusal(error) || error instanceof Stripe.errors.StripePermissionError;
  return isDenied && failure instanceof ProviderOutage && failure.kind === 'unavailable'
    ? new ProviderOutage('denied', failure.message, RETRY_DENIED_AFTER_MS)
    : failure;
}

export const badCardOrAmount: RejectionRule = (error) =>
  error.rawType === 'card_error' ||
  /^(amount_too_|invalid_charge_amount$|payment_method_unexpected_state$)/.test(error.code ?? '') ||
  /^(payment_method|amount|currency)$|\[(unit_amount|currency)]$/.test(error.param ?? '');

/** Stripe not knowing a payment that it once took means that the key belongs to another account. */
export const notRefundable: RejectionRule = (error) =>
  error.statusCode !== 404 && error.code !== 'resource_missing';

/** Stripe understood the request and said no, as opposed to failing or turning us away. */
export function isRefusal(error: unknown): error is StripeError {
  return (
    error instanceof Stripe.errors.StripeError &&
    !(error instanceof Stripe.errors.StripeRateLimitError) &&
    [400, 402, 404].includes(error.statusCode ?? 0)
  );
}

export function isReplayed(headers: Record<string, string> | undefined): boolean {
  return headers?.['idempotent-replayed'] === 'true';
}

function isKeyConflict(error: StripeError): boolean {
  return error.rawType === 'idempotency_error';
}

function outageKind(error: StripeError): OutageKind {
  if (error.statusCode === 409) return 'in_flight';
  // A key first used with other parameters is as stuck as one that holds an error.
  if (isReplayed(error.headers) || isKeyConflict(error)) return 'replayed';
  return error.statusCode === 429 || error.code === 'rate_limit' ? 'rate_limited' : 'unavailable';
}
