import { z } from 'zod';
import { before, DAY_MS, MINUTE_MS } from '../clock.js';
import type { Reservation } from '../db/schema.js';
import { Id, Plate } from '../input/fields.js';
import { formatInstant } from '../input/times.js';
import { formatMoney } from '../money.js';
import { dueMinor } from '../payments/balance.js';
import type { Store } from '../store.js';
import { isUndecided } from './reservation.js';
import { presentReservation, ReservationView, selectViews, type ViewRow } from './view.js';

/** Before this the spot may still be someone else's. */
const EARLY_ARRIVAL_MS = 30 * MINUTE_MS;
const MAX_MATCHES = 20;

export const GateQuery = z.object({
  q: Plate.meta({ description: 'A plate or a booking code.' }),
  lotId: Id.optional(),
});
export type GateQuery = z.infer<typeof GateQuery>;

export const GateAnswer = z
  .object({
    verdict: z.enum(['paid', 'amount_due', 'payment_being_checked', 'too_early', 'stay_over', 'cancelled']),
    message: z.string().meta({ description: 'What the attendant should do or tell the driver.' }),
    reservation: ReservationView,
  })
  .meta({ id: 'GateAnswer' });
export type GateAnswer = z.infer<typeof GateAnswer>;

const BEST_FIRST: GateAnswer['verdict'][] = GateAnswer.shape.verdict.options;

/** The bookings for a plate or code that matter at a gate now, the one to act on first. */
export async function lookUpAtGate({ db, clock }: Store, { q, lotId }: GateQuery): Promise<GateAnswer[]> {
  const now = clock();
  let matches = selectViews(db).where((eb) =>
    eb.or([eb('code', '=', q), eb.and([eb('plate', '=', q), eb('endsAt', '>', before(now, DAY_MS))])]),
  );
  if (lotId) matches = matches.where('lotId', '=', lotId);
  const rows = await matches
    // Failed tries and yesterday's stays must not crowd out the booking that counts.
    .orderBy((eb) => eb.or([eb('status', '=', 'CANCELLED'), eb('endsAt', '<=', now)]))
    .orderBy('startsAt')
    .limit(MAX_MATCHES)
    .execute();
  return rows
    .map((row) => answerAtGate(row, now))
    .sort((one, other) => BEST_FIRST.indexOf(one.verdict) - BEST_FIRST.indexOf(other.verdict));
}

export function answerAtGate(row: ViewRow, now: Date): GateAnswer {
  return { ...verdictOn(row, now), reservation: presentReservation(row) };
}

function verdictOn(row: ViewRow, now: Date): Omit<GateAnswer, 'reservation'> {
  const { spot, startsAt, endsAt, timeZone } = row;
  if (row.status === 'CANCELLED') return { verdict: 'cancelled', message: 'This booking is cancelled.' };
  if (now >= endsAt && row.status !== 'PAY_AT_GATE') {
    return { verdict: 'stay_over', message: `This stay ended ${formatInstant(endsAt, timeZone)}.` };
  }
  const money = moneyVerdict(row);
  if (now >= endsAt) {
    return {
      verdict: 'stay_over',
      message: `This stay ended ${formatInstant(endsAt, timeZone)}. ${money.message}`,
    };
  }
  if (now < before(startsAt, EARLY_ARRIVAL_MS) && !row.checkedInAt) {
    return {
      verdict: 'too_early',
      message: `This stay starts ${formatInstant(startsAt, timeZone)}. ${money.message}`,
    };
  }
  return { verdict: money.verdict, message: `${money.message} Let them in to spot ${spot}.` };
}

function moneyVerdict(row: Reservation & Pick<ViewRow, 'wait'>): Omit<GateAnswer, 'reservation'> {
  const due = dueMinor(row);
  if (due === 0) return { verdict: 'paid', message: 'Paid.' };
  if (isUndecided(row) && !row.wait) {
    return { verdict: 'payment_being_checked', message: 'Payment is being checked.' };
  }
  return { verdict: 'amount_due', message: `${formatMoney(due, row.currency)} is due.` };
}
