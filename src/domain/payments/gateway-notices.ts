import { setTimeout as sleep } from 'node:timers/promises';
import { raiseAttention } from '../attention/items.js';
import type { Change } from '../change.js';
import type { Database, PaymentAttempt } from '../db/schema.js';
import { GATEWAY, transact, type Store } from '../store.js';
import { storeEvent } from '../waits/events.js';
import type { GatewayNotice } from './gateway-facts.js';

const OWN_REPLY_WITHIN_MS = 250;

/**
 * Stores a verified gateway webhook and, if it could change anything, queues a look at the gateway.
 * Its payload is never believed, so repeats and reordering are harmless.
 */
export async function receiveGatewayNotice(
  store: Store,
  notice: GatewayNotice,
  isLive: boolean,
): Promise<{ duplicate: boolean }> {
  const { messageId, type, objectId, topic } = notice;
  let attempt = topic ? await attemptNamedBy(store.db, notice) : undefined;
  if (attempt?.status === 'OPEN' && attempt.payerUrl === null) {
    // No payer is involved, so this is racing the reply to our own charge, which will leave nothing to look up.
    await sleep(OWN_REPLY_WITHIN_MS);
    attempt = await attemptNamedBy(store.db, notice);
  }
  const key = attempt?.reservationId ?? null;
  const event = { source: 'stripe', messageId, name: type, key, data: { objectId } } as const;

  const isEcho =
    topic === null || (topic === 'payment' && attempt !== undefined && attempt.status !== 'OPEN');
  if (isEcho && notice.livemode === isLive) {
    return { duplicate: !(await storeEvent({ tx: store.db, now: store.clock() }, event)) };
  }
  return transact(store, GATEWAY, async (change) => {
    if (!(await storeEvent(change, event))) return { duplicate: true };
    if (notice.livemode !== isLive) {
      await keepForReview(
        change,
        notice,
        key,
        `is from ${isLive ? 'test' : 'live'} mode, which Holdfast is not in`,
      );
    } else if (attempt) {
      change.checkGateway(attempt, topic === 'payment' ? 'payment' : 'refunds');
    } else if (notice.reservationId) {
      await keepForReview(change, notice, null, 'names a payment that Holdfast did not start');
    }
    return { duplicate: false };
  });
}

/** One column at a time: a plan for all three, if made while the table was small, reads the whole of it. */
async function attemptNamedBy(db: Database, notice: GatewayNotice): Promise<PaymentAttempt | undefined> {
  const names = [
    ['id', notice.attemptId],
    ['intentId', notice.intentId],
    ['gatewayId', notice.objectId],
  ] as const;
  for (const [column, name] of names) {
    if (!name) continue;
    const attempt = await db
      .selectFrom('paymentAttempts')
      .selectAll()
      .where(column, '=', name)
      .executeTakeFirst();
    if (attempt) return attempt;
  }
  return undefined;
}

async function keepForReview(
  change: Change,
  { claimsPaid, intentId, objectId, messageId }: GatewayNotice,
  reservationId: string | null,
  why: string,
): Promise<void> {
  if (!claimsPaid) return;
  const reference = intentId ?? objectId ?? messageId;
  const summary = `The gateway's event about ${reference} ${why}. It confirmed nothing.`;
  await raiseAttention(change, { kind: 'unmatched_money', reference, reservationId, summary });
}
