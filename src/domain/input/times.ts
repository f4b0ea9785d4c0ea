import { DateTime } from 'luxon';
import { invalidField } from '../refusal.js';

const DATE_TIME =
  /^(?<date>\d{4}-\d{2}-\d{2})(?:T|\s+)(?<time>\d{1,2}:\d{2}(?::\d{2}(?:[.,]\d{1,9})?)?)(?<offset>\s*(?:Z|UTC|[+-](?:[01]\d|2[0-3])(?::?[0-5]\d)?)|(?<=T.*) (?:[01]\d|2[0-3]):[0-5]\d)?$/;

/** Reads an RFC 3339 time. One without an offset is read in `zone`, unless a clock change makes it unclear. */
export function readInstant(field: string, typed: string, zone: string): Date {
  const { date, time, offset } = DATE_TIME.exec(typed.trim().toUpperCase())?.groups ?? {};
  if (!date || !time) {
    throw invalidField(field, 'must be a date and time, year first, such as 2030-05-17T09:30');
  }
  const local = `${date}T${time.replace(/^\d:/, '0$&')}`;
  const instant = DateTime.fromISO(local + readOffset(offset), { zone });
  if (!instant.isValid) throw invalidField(field, 'is not a date and time that exists');
  if (offset) return instant.toJSDate();

  if (+instant.setZone('utc', { keepLocalTime: true }) !== +DateTime.fromISO(local, { zone: 'utc' })) {
    throw invalidField(field, `does not exist in ${zone}: the clocks go forward then`);
  }
  const offsets = instant.getPossibleOffsets().map((reading) => reading.toFormat('ZZ'));
  if (offsets.length > 1) {
    throw invalidField(field, `happens twice in ${zone}, as the clocks go back: add ${offsets.join(' or ')}`);
  }
  return instant.toJSDate();
}

function readOffset(typed = ''): string {
  // An unescaped "+" in a query string arrives as a space. Without the "T", "09:30 10:30" is someone's range.
  return typed
    .replace(/^ (?=\d)/, '+')
    .trim()
    .replace('UTC', 'Z');
}

/** "Fri 17 May 2030, 09:30 CEST": the zone's name tells the two halves of a repeated hour apart. */
export function formatInstant(instant: Date, zone: string): string {
  const part = Object.fromEntries(
    formatterFor(zone)
      .formatToParts(instant)
      .map(({ type, value }) => [type, value]),
  );
  return `${part.weekday} ${part.day} ${part.month} ${part.year}, ${part.hour}:${part.minute} ${part.timeZoneName}`;
}

// Building a formatter costs far more than using one.
const formatters = new Map<string, Intl.DateTimeFormat>();

function formatterFor(timeZone: string): Intl.DateTimeFormat {
  const formatter =
    formatters.get(timeZone) ??
    new Intl.DateTimeFormat('en-GB', {
      timeZone,
      weekday: 'short',
      day: 'numeric',
      month: 'short',
      year: 'numeric',
      hour: '2-digit',
      minute: '2-digit',
      timeZoneName: 'short',
    });
  formatters.set(timeZone, formatter);
  return formatter;
}
