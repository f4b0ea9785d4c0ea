import { raiseAttention } from '../attention/items.js';
import type { Change } from '../change.js';
import type { Database, LedgerEntry, Refund, Reservation } from '../db/schema.js';
import { derivedId } from '../ids.js';
import { formatMoney, totalMinor } from '../money.js';
import { surplusMinor } from '../payments/balance.js';
import { readLedgerOf, recount } from '../payments/ledger.js';

type Source = Pick<LedgerEntry, 'id' | 'method' | 'currency'>;

/**
 * Orders refunds of whatever a locked reservation holds beyond its cost. The amount is worked out
 * here, under the lock, so causes that meet can never add up to more than was paid.
 */
export async function returnSurplus(
  change: Change,
  reservation: Reservation,
  cause: string,
  firstPaymentId?: string,
): Promise<{ refunds: Refund[]; balanced: Reservation }> {
  let owedMinor = surplusMinor(reservation);
  if (owedMinor === 0) return { refunds: [], balanced: reservation };

  // The gateway can repay without a person, so its payments go first.
  const rank = ({ id, method }: Source): number => (id === firstPaymentId ? 0 : method === 'gateway' ? 1 : 2);
  const payments = (await refundablePayments(change.tx, reservation.id))
    .filter(({ currency }) => currency === reservation.currency)
    .sort((one, other) => rank(one) - rank(other));
  const refunds: Refund[] = [];
  for (const payment of payments) {
    const refund = await orderRefund(
      change,
      reservation.id,
      payment,
      Math.min(owedMinor, payment.leftMinor),
      cause,
    );
    if (!refund) continue;
    refunds.push(refund);
    owedMinor -= refund.amountMinor;
  }
  return { refunds, balanced: await recount(change, reservation.id) };
}

/**
 * A refund is a row first. The refund workflow pays it if the money came through the gateway and
 * has not `failedBefore`; otherwise a person must. The caller recounts afterwards.
 */
export async function orderRefund(
  change: Change,
  reservationId: string,
  { id: paymentId, method, currency }: Source,
  amountMinor: number,
  cause: string,
  failedBefore?: string,
): Promise<Refund | undefined> {
  if (amountMinor <= 0) return undefined;
  const status = method === 'gateway' && !failedBefore ? 'ORDERED' : 'BY_HAND';
  const id = derivedId('rf', reservationId, paymentId, cause);
  const refund = await change.tx
    .insertInto('refunds')
    .values({ id, reservationId, paymentId, cause, status, amountMinor, currency, createdAt: change.now })
    .onConflict((conflict) => conflict.column('id').doNothing())
    .returningAll()
    .executeTakeFirst();
  if (!refund) return undefined;

  const isByHand = status === 'BY_HAND';
  change.note(reservationId, 'refund.ordered', {
    refundId: id,
    amountMinor,
    currency,
    cause: cause.split(':')[0],
    isByHand,
  });
  if (!isByHand) {
    change.start({ workflow: 'refund', id });
    return refund;
  }
  const owed = formatMoney(amountMinor, currency);
  await raiseAttention(change, {
    kind: failedBefore ? 'refund_failed' : 'repay_by_hand',
    reference: id,
    reservationId,
    summary: failedBefore
      ? `A refund failed at the gateway (${failedBefore}). The driver is still owed ${owed}.`
      : `Repay ${owed} by hand: it came as ${method === 'external' ? 'an external payment' : method}.`,
    amountMinor,
    currency,
  });
  return refund;
}

/** A reservation's payments, each with what is neither returned, being returned nor disputed. */
export async function refundablePayments(
  db: Database,
  reservationId: string,
): Promise<(LedgerEntry & { leftMinor: number })[]> {
  const ledger = await readLedgerOf(db, reservationId);
  const underWay = (await readRefundsOf(db, reservationId)).filter(({ status }) =>
    ['ORDERED', 'PENDING', 'BY_HAND'].includes(status),
  );
  return ledger
    .filter(({ kind }) => kind === 'payment')
    .map((payment) => {
      const isOnIt = ({ paymentId }: { paymentId: string }): boolean => paymentId === payment.id;
      return {
        ...payment,
        leftMinor: totalMinor(ledger.filter(isOnIt)) - totalMinor(underWay.filter(isOnIt)),
      };
    });
}

export function readRefundsOf(db: Database, reservationId: string): Promise<Refund[]> {
  return db
    .selectFrom('refunds')
    .selectAll()
    .where('reservationId', '=', reservationId)
    .orderBy('seq')
    .execute();
}
