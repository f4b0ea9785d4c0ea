import { DateTime } from 'luxon';
import { DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS } from '../../domain/clock.js';
import { minorDigits } from '../../domain/money.js';

// Building a formatter costs far more than using one.
const moneyFormats = new Map<string, Intl.NumberFormat>();

/** "€12.50", "¥1,500". */
export function money(amountMinor: number, currency: string): string {
  const digits = minorDigits(currency) ?? 0;
  const format =
    moneyFormats.get(currency) ??
    new Intl.NumberFormat('en', {
      style: 'currency',
      currency,
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
    });
  moneyFormats.set(currency, format);
  return format.format(amountMinor / 10 ** digits);
}

/** "2 d 3 h", "14 min", "40 s": the largest unit, and the next where that is not zero. */
export function duration(ms: number): string {
  if (ms < MINUTE_MS) return `${Math.max(0, Math.floor(ms / SECOND_MS))} s`;
  const [days, hours, minutes] = [ms / DAY_MS, (ms % DAY_MS) / HOUR_MS, (ms % HOUR_MS) / MINUTE_MS].map(
    Math.floor,
  );
  const parts = [days && `${days} d`, hours && `${hours} h`, !days && minutes && `${minutes} min`];
  return parts.filter(Boolean).join(' ');
}

/** The value of a `datetime-local` field. */
export function localInput(instant: Date, zone: string): string {
  return DateTime.fromJSDate(instant, { zone }).toFormat("yyyy-MM-dd'T'HH:mm");
}

/** "refund_failed" and "undoCharge" as "Refund failed" and "Undo charge". */
export function words(name: string): string {
  const spaced = name.replace(/([a-z])([A-Z])/g, '$1 $2').replace(/[_.]/g, ' ');
  return spaced.charAt(0).toUpperCase() + spaced.slice(1).toLowerCase();
}

export function plural(count: number, noun: string): string {
  return `${count.toLocaleString('en-GB')} ${noun}${count === 1 ? '' : 's'}`;
}
