import { PRICE_MINOR } from '../callers.js';
import { nothingTold, type ShownReservation } from '../checker/evidence.js';
import { payNaively, type NaivePayment } from '../naive-client.js';
import type { Outcome, RunOptions } from '../report.js';
import { thirtyPercentFailures, TIMEOUT_MS } from './standard.js';

/** The control: the standard run's faults and checker, with a client that retries under a new key. */
export async function naive({ seed, payments: count, onProgress }: RunOptions): Promise<Outcome> {
  onProgress('Charging cards without Holdfast: three retries, and a new idempotency key for each');
  const { payments, books } = await payNaively(count, thirtyPercentFailures(seed), TIMEOUT_MS);
  const reservations = payments.map(asReservation);
  return {
    evidence: {
      books,
      reservations,
      tickets: [],
      answeredBy: {},
      attention: [],
      availability: [],
      spots: {},
      told: nothingTold(),
    },
    faultHits: books.faultHits,
    findings: [
      {
        what: 'Payments that the client believes were made',
        observed: payments.filter(({ isPaid }) => isPaid).length,
      },
      { what: 'Charges in the books of the gateway', observed: books.charges.length },
    ],
  };
}

/** What the client would have written down. It sends no messages and gives each driver a spot. */
function asReservation({ id, isPaid }: NaivePayment): ShownReservation {
  return {
    id,
    status: isPaid ? 'COMPLETED' : 'CANCELLED',
    lotId: 'naive',
    spot: id,
    startsAt: new Date(0).toISOString(),
    endsAt: new Date(1).toISOString(),
    driver: { phone: null, email: null },
    amountMinor: PRICE_MINOR,
    paidMinor: isPaid ? PRICE_MINOR : 0,
    refundedMinor: 0,
    refundingMinor: 0,
    dueMinor: 0,
    execution: { status: isPaid ? 'COMPLETED' : 'FAILED', steps: [], waitingFor: [] },
  };
}
