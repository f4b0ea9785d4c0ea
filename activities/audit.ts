import { clearAttention, raiseAttention } from '../src/domain/attention/items.js';
import { compareCharges, compareRefunds, Sightings, type Difference } from '../src/domain/books/compare.js';
import { before, DAY_MS, HOUR_MS } from '../src/domain/clock.js';
import { findLiveAttempt } from '../src/domain/payments/attempts.js';
import type { Database } from '../src/domain/db/schema.js';
import { SYSTEM, transact } from '../src/domain/store.js';
import type { Page, PageQuery } from '../src/providers/stripe/gateway.js';
import type { GatewayAccess } from './dependencies.js';
import { checkGateway } from './payments/gateway-check.js';

/** A refund can fail 30 days after it succeeded. */
export const AUDIT_DAYS = 45;

export interface AuditReport {
  charges: number;
  refunds: number;
  /** Differences that went away once we asked the gateway, as after a lost webhook. */
  mended: number;
  differences: number;
}

export interface AuditOptions {
  days?: number;
  onDifference?: (difference: Difference) => void;
}

/** Compares our books with the gateway's, a page at a time and in both directions, and raises each difference. */
export function audit(
  auditor: GatewayAccess,
  { days = AUDIT_DAYS, onDifference }: AuditOptions = {},
): Promise<AuditReport> {
  const { store, gateway, breaker } = auditor;
  const report: AuditReport = { charges: 0, refunds: 0, mended: 0, differences: 0 };
  const until = store.clock();
  const from = before(until, days * DAY_MS);
  // The gateway's clock is not ours.
  const since = before(from, HOUR_MS);

  async function raise(difference: Difference): Promise<void> {
    await transact(store, SYSTEM, (change) =>
      raiseAttention(change, { kind: 'audit_difference', ...difference }),
    );
    report.differences++;
    onDifference?.(difference);
  }

  async function review<Item>(
    readPage: (query: PageQuery) => Promise<Page<Item>>,
    referenceOf: (item: Item) => string,
    compare: (db: Database, items: Item[]) => Promise<Difference[]>,
    sightings: Sightings,
  ): Promise<number> {
    let count = 0;
    let after: string | undefined;
    do {
      const { items, next } = await breaker.guard(() => readPage({ since, after }));
      await sightings.add(items.map(referenceOf));
      const suspected = await compare(store.db, items);
      for (const { reservationId } of suspected) await catchUp(auditor, reservationId);
      // Read again: a refund may have moved on since the page was listed.
      const differences =
        suspected.length > 0
          ? await compare(store.db, (await breaker.guard(() => readPage({ since, after }))).items)
          : [];
      const standing = differences.filter(({ reference }) =>
        suspected.some((first) => first.reference === reference),
      );
      report.mended += suspected.length - standing.length;
      for (const difference of standing) await raise(difference);
      const agreed = items
        .map(referenceOf)
        .filter((id) => !differences.some(({ reference }) => reference === id));
      await transact(store, SYSTEM, (change) => clearAttention(change, ['audit_difference'], ...agreed));
      count += items.length;
      after = next ?? undefined;
    } while (after);
    return count;
  }

  return Sightings.with(store.db, async (sightings) => {
    report.charges = await review(
      (query) => gateway.chargesPage(query),
      ({ intentId }) => intentId,
      compareCharges,
      sightings,
    );
    report.refunds = await review(
      (query) => gateway.refundsPage(query),
      ({ gatewayId }) => gatewayId,
      compareRefunds,
      sightings,
    );
    for await (const difference of sightings.missing(from, until)) await raise(difference);
    return report;
  });
}

async function catchUp(auditor: GatewayAccess, reservationId: string | null): Promise<void> {
  const attempt = reservationId ? await findLiveAttempt(auditor.store.db, reservationId) : undefined;
  if (attempt) await checkGateway(auditor, { attemptId: attempt.id, topic: 'refunds' });
}
