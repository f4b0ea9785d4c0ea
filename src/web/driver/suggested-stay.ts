import { DateTime } from 'luxon';
import { after, HOUR_MS, MINUTE_MS } from '../../domain/clock.js';
import { localInput } from '../ui/format.js';

const STEP_MS = 15 * MINUTE_MS;
const STAY_MS = 2 * HOUR_MS;

/** What the booking form's times are until the driver changes them. */
export function suggestStay(now: Date, zone: string): { startsAt: string; endsAt: string } {
  const startsAt = firstUnambiguous(new Date(Math.ceil(now.getTime() / STEP_MS) * STEP_MS), zone);
  const endsAt = firstUnambiguous(after(startsAt, STAY_MS), zone);
  return { startsAt: localInput(startsAt, zone), endsAt: localInput(endsAt, zone) };
}

/** A time in the hour that repeats when the clocks go back needs an offset, which the form's fields cannot hold. */
function firstUnambiguous(instant: Date, zone: string): Date {
  const isAmbiguous = DateTime.fromJSDate(instant, { zone }).getPossibleOffsets().length > 1;
  return isAmbiguous ? firstUnambiguous(after(instant, STEP_MS), zone) : instant;
}
