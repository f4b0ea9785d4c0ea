import { code as isoCurrency } from 'currency-codes';
import { ProviderOutage, ProviderRejection } from '../failures.js';

// Stripe counts every other currency in hundredths, whatever ISO 4217 says. That includes ISK and UGX.
const ZERO_DECIMAL = new Set('BIF CLP DJF GNF JPY KMF KRW MGA PYG RWF VND VUV XAF XOF XPF'.split(' '));
const THREE_DECIMAL = new Set('BHD JOD KWD OMR TND'.split(' '));

/** Why Stripe cannot represent this amount, or null. Its minimums depend on the account and are not checked. */
export function whyNotChargeable(amountMinor: number, currency: string): string | null {
  if (currency === 'UGX') {
    return 'UGX is not supported: Stripe documents two scales for it, so a charge could be 100 times off.';
  }
  if (isoCurrency(currency)?.code !== currency) return 'The currency must be an upper-case ISO 4217 code.';
  if (!Number.isSafeInteger(amountMinor) || amountMinor < 0) {
    return 'The amount must be a whole number of minor units, and not negative.';
  }
  const step = THREE_DECIMAL.has(currency) ? 10 : 10 ** Math.max(0, -extraDigits(currency));
  if (amountMinor % step !== 0) {
    return `Stripe takes ${currency} only in multiples of ${step} minor units, and ${amountMinor} is not one.`;
  }
  return null;
}

export function toStripeMoney(amountMinor: number, currency: string): { amount: number; currency: string } {
  const reason = whyNotChargeable(amountMinor, currency);
  if (reason) throw new ProviderRejection('amount_not_chargeable', reason);
  return { amount: shift(amountMinor, extraDigits(currency)), currency: currency.toLowerCase() };
}

export function fromStripeMoney(
  amount: number,
  stripeCurrency: string,
): { amountMinor: number; currency: string } {
  // Passed on, a missing amount would look like a payment of the wrong size.
  if (!Number.isInteger(amount)) throw new ProviderOutage('unavailable', 'Stripe answered without an amount');
  const currency = stripeCurrency.toUpperCase();
  return { amountMinor: shift(amount, -extraDigits(currency)), currency };
}

/** How many more decimals Stripe uses than ISO 4217 does. */
function extraDigits(currency: string): number {
  const stripeDigits = ZERO_DECIMAL.has(currency) ? 0 : THREE_DECIMAL.has(currency) ? 3 : 2;
  return stripeDigits - (isoCurrency(currency)?.digits ?? stripeDigits);
}

function shift(amount: number, digits: number): number {
  return digits >= 0 ? amount * 10 ** digits : Math.round(amount / 10 ** -digits);
}
