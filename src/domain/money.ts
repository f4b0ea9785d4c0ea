import currencyCodes from 'currency-codes';

/** The most that the gateway takes in one payment. */
export const MAX_AMOUNT_MINOR = 99_999_999;

/** ISO 4217's exponent. `Intl` disagrees with it for IDR, HUF, COP and IQD. */
export function minorDigits(currency: string): number | undefined {
  return currencyCodes.code(currency)?.digits;
}

/** "EUR 12.50", "JPY 1500": unambiguous, and within the SMS alphabet. */
export function formatMoney(amountMinor: number, currency: string): string {
  const digits = minorDigits(currency) ?? 0;
  return `${currency} ${(amountMinor / 10 ** digits).toFixed(digits)}`;
}

export function totalMinor(items: { amountMinor: number }[]): number {
  return items.reduce((total, { amountMinor }) => total + amountMinor, 0);
}
