import { z } from 'zod';
import { after, before, DAY_MS, HOUR_MS, MINUTE_MS } from '../clock.js';
import type { Lot } from '../db/schema.js';
import { readInstant } from '../input/times.js';
import { MAX_AMOUNT_MINOR } from '../money.js';
import { invalidField } from '../refusal.js';

export const MAX_STAY_DAYS = 92;
const MAX_ADVANCE_DAYS = 5 * 366;
/** A driver who books "from now" has taken a few minutes over the form. */
const START_GRACE_MS = 15 * MINUTE_MS;

const Time = z.string().max(64).meta({
  description: "RFC 3339. Without an offset it is read in the lot's time zone.",
  example: '2030-05-17T09:30',
});

export const StayRequest = z.object({ startsAt: Time, endsAt: Time });
export type StayRequest = z.infer<typeof StayRequest>;

/** Half-open: one stay may start at the instant that another ends. */
export interface Stay {
  startsAt: Date;
  endsAt: Date;
}

export interface Terms {
  amountMinor: number;
  currency: string;
  freeCancellationUntil: Date;
  cancellationFeeMinor: number;
}

export function readStay(request: StayRequest, lot: Lot): Stay {
  const startsAt = readInstant('startsAt', request.startsAt, lot.timeZone);
  const endsAt = readInstant('endsAt', request.endsAt, lot.timeZone);
  if (endsAt <= startsAt) throw invalidField('endsAt', 'must be after startsAt');
  if (endsAt > after(startsAt, MAX_STAY_DAYS * DAY_MS)) {
    throw invalidField('endsAt', `makes the stay longer than ${MAX_STAY_DAYS} days`);
  }
  return { startsAt, endsAt };
}

/** The price and cancellation terms of a stay that can still be sold. Each started hour is charged. */
export function quote(lot: Lot, { startsAt, endsAt }: Stay, now: Date): Terms {
  if (startsAt < before(now, START_GRACE_MS)) throw invalidField('startsAt', 'is in the past');
  if (endsAt <= now) throw invalidField('endsAt', 'is in the past');
  if (startsAt > after(now, MAX_ADVANCE_DAYS * DAY_MS)) {
    throw invalidField('startsAt', 'is more than five years ahead');
  }
  const amountMinor = Math.ceil((endsAt.getTime() - startsAt.getTime()) / HOUR_MS) * lot.hourlyRateMinor;
  if (amountMinor > MAX_AMOUNT_MINOR) {
    throw invalidField('endsAt', 'makes the price too high for one payment: book a shorter stay');
  }
  return {
    amountMinor,
    currency: lot.currency,
    freeCancellationUntil: before(startsAt, lot.freeCancellationMinutes * MINUTE_MS),
    cancellationFeeMinor: Math.floor((amountMinor * lot.cancellationFeePercent) / 100),
  };
}
