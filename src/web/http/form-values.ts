import { sha256 } from '../../domain/ids.js';
import { minorDigits } from '../../domain/money.js';
import { invalidField, Refusal } from '../../domain/refusal.js';
import type { Fields } from './visit.js';

/**
 * The same form sent twice is one request. Changed after the Back button, it is another.
 * The nonce is a secret too: whoever repeats a booking is shown its private link.
 */
export function idempotencyKeyOf(body: Fields): string {
  if (!/^[\w-]{32,64}$/.test(body.nonce ?? '')) {
    throw new Refusal('idempotency_key_missing', 'This form was incomplete. Please send it again.');
  }
  return sha256(JSON.stringify(Object.entries(body).sort()));
}

/** Reads "12.50" or "12,5" into minor units, without passing through a fraction. */
export function readAmountMinor(field: string, typed: string | undefined, currency: string): number {
  const digits = minorDigits(currency) ?? 0;
  const [, whole, fraction = ''] = /^(\d{1,9})(?:[.,](\d+))?$/.exec(typed?.trim() ?? '') ?? [];
  if (whole === undefined || fraction.length > digits) {
    throw invalidField(field, `must be a number such as ${typedAmount(12 * 10 ** digits, currency)}`);
  }
  return Number(whole + fraction.padEnd(digits, '0'));
}

/** An amount as `readAmountMinor` reads it. */
export function typedAmount(amountMinor: number, currency: string): string {
  const digits = minorDigits(currency) ?? 0;
  return (amountMinor / 10 ** digits).toFixed(digits);
}
