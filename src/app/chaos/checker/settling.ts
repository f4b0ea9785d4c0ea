import { accountsOf, externalPayments } from './accounts.js';
import { isFinished, type Evidence } from './evidence.js';
import { byId, groupBy, sumOf } from './groups.js';

export function* stuckInSilence({ reservations, tickets, attention }: Evidence): Iterable<string> {
  const flagged = new Set(attention.flatMap(({ reservationId, ticketId }) => [reservationId, ticketId]));
  const unfinished = [
    ...reservations.filter((shown) => !isFinished(shown) || shown.refundingMinor > 0),
    ...tickets.filter((shown) => !isFinished(shown)),
  ];
  for (const { id, status } of unfinished) {
    if (!flagged.has(id)) yield `${id} (${status}) is unfinished, and no attention item says so.`;
  }
}

/** Once the faults stop, all that may be left for a person is money that the gateway never held. */
export function* unsettled(evidence: Evidence): Iterable<string> {
  const { reservations, tickets, attention, books, told } = evidence;
  for (const shown of [...reservations, ...tickets]) {
    if (!isFinished(shown)) yield `${shown.id} is still ${shown.status} and ${shown.execution.status}.`;
  }
  for (const { id, status } of books.refunds) if (status === 'pending') yield `Refund ${id} is pending.`;

  const items = groupBy(attention, ({ kind }) => kind);
  const repayments = groupBy(items.get('repay_by_hand') ?? [], ({ reservationId }) => reservationId);
  for (const { shown, costMinor, offlineMinor } of accountsOf(evidence)) {
    const { id, status, dueMinor, refundingMinor } = shown;
    if (dueMinor > 0 && status !== 'PAY_AT_GATE') yield `${id} is ${status} with ${dueMinor} due.`;
    const byHandMinor = Math.max(0, offlineMinor - costMinor);
    if (refundingMinor > byHandMinor) yield `A refund for ${id} is still under way.`;
    const flaggedMinor = sumOf(repayments.get(id), ({ amountMinor }) => amountMinor ?? 0);
    if (flaggedMinor !== byHandMinor) {
      yield `${id} is flagged for ${flaggedMinor} to be repaid by hand, where ${byHandMinor} was predicted.`;
    }
  }

  const known = byId(reservations);
  const strays = externalPayments(told).filter(({ reservationId }) => !known.has(reservationId)).length;
  const flaggedStrays = items.get('unmatched_money')?.length ?? 0;
  if (flaggedStrays !== strays) {
    yield `${flaggedStrays} payments are flagged as unmatched, where ${strays} had a wrong key.`;
  }
  for (const { kind, reservationId, ticketId } of attention) {
    if (kind === 'repay_by_hand' || kind === 'unmatched_money') continue;
    yield `Nothing predicts the attention item ${kind} (${ticketId ?? reservationId ?? 'no subject'}).`;
  }
}
