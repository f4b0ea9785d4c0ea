import { clearAttention, raiseAttention } from '../src/domain/attention/items.js';
import {
  compareCharges,
  compareDisputes,
  compareRefunds,
  type Difference,
  type ListedDispute,
} from '../src/domain/books/compare.js';
import { Sightings } from '../src/domain/books/sightings.js';
import type { Change } from '../src/domain/change.js';
import { before, DAY_MS, HOUR_MS } from '../src/domain/clock.js';
import type { Database, PaymentAttempt } from '../src/domain/db/schema.js';
import { adoptCharge } from '../src/domain/payments/adopt-charge.js';
import { findLiveAttempt } from '../src/domain/payments/attempts.js';
import type { GatewayCharge, GatewayRefund } from '../src/domain/payments/gateway-facts.js';
import { GATEWAY, SYSTEM, transact } from '../src/domain/store.js';
import type { StripeGateway } from '../src/providers/stripe/gateway.js';
import type { Page, PageQuery } from '../src/providers/stripe/pages.js';
import type { GatewayAccess } from './dependencies.js';
import { checkGateway } from './payments/gateway-check.js';
import { isGatewayTrouble } from './resilience/retrying.js';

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
export async function audit(
  access: GatewayAccess,
  { days = AUDIT_DAYS, onDifference }: AuditOptions = {},
): Promise<AuditReport> {
  const { store } = access;
  const until = store.clock();
  const from = before(until, days * DAY_MS);
  const report: AuditReport = { charges: 0, refunds: 0, mended: 0, differences: 0 };
  const unfinished = (day: Date): string => `unfinished:${day.toISOString().slice(0, 10)}`;
  try {
    await Sightings.with(store.db, async (sightings) => {
      // The gateway's clock is not ours.
      const auditor = { ...access, sightings, report, onDifference, since: before(from, HOUR_MS) };
      report.charges = await review(auditor, CHARGES);
      report.refunds = await review(auditor, REFUNDS);
      await review(auditor, DISPUTES);
      for await (const difference of sightings.missing(from, until)) await raise(auditor, difference);
    });
  } catch (failure) {
    const why = isGatewayTrouble(failure) ? failure.message : 'see the log';
    const summary = `The audit could not finish (${why}), so the books are unchecked.`;
    await transact(store, SYSTEM, (change) =>
      raiseAttention(change, { kind: 'audit_difference', reference: unfinished(until), summary }),
    );
    throw failure;
  }
  await clear(access, [until, before(until, DAY_MS)].map(unfinished));
  return report;
}

interface Auditor extends GatewayAccess, Pick<AuditOptions, 'onDifference'> {
  sightings: Sightings;
  report: AuditReport;
  since: Date;
}

/** One of the gateway's lists. */
interface Book<Item> {
  readPage: (gateway: StripeGateway, query: PageQuery) => Promise<Page<Item>>;
  /** The item's present state, among its siblings. Left out where it cannot change. */
  reread?: (gateway: StripeGateway, item: Item) => Promise<Item[]>;
  /** Makes a payment attempt of an item that our books have forgotten. */
  adopt?: (change: Change, reservationId: string, item: Item) => Promise<PaymentAttempt | undefined>;
  referenceOf: (item: Item) => string;
  compare: (db: Database, items: Item[]) => Promise<Difference[]>;
}

const CHARGES: Book<GatewayCharge> = {
  readPage: (gateway, query) => gateway.chargesPage(query),
  referenceOf: ({ intentId }) => intentId,
  adopt: adoptCharge,
  compare: compareCharges,
};

const REFUNDS: Book<GatewayRefund> = {
  readPage: (gateway, query) => gateway.refundsPage(query),
  reread: (gateway, { intentId }) => gateway.listRefunds(intentId),
  referenceOf: ({ gatewayId }) => gatewayId,
  compare: compareRefunds,
};

const DISPUTES: Book<ListedDispute> = {
  readPage: (gateway, query) => gateway.disputesPage(query),
  reread: async (gateway, { intentId, currency }) =>
    (await gateway.listDisputes(intentId)).map((dispute) => ({ ...dispute, currency })),
  referenceOf: ({ gatewayId }) => gatewayId,
  compare: compareDisputes,
};

/** Returns how many items the book has. */
async function review<Item>(auditor: Auditor, book: Book<Item>): Promise<number> {
  const { store, gateway, breaker, sightings, report, since } = auditor;
  let count = 0;
  let after: string | undefined;
  do {
    const { items, next } = await breaker.guard(() => book.readPage(gateway, { since, after }));
    const agreed = new Map(items.map((item) => [book.referenceOf(item), item]));
    await sightings.add([...agreed.keys()]);
    for (const suspected of await book.compare(store.db, items)) {
      const item = agreed.get(suspected.reference);
      const standing = item && (await lookAgain(auditor, book, item, suspected));
      if (!standing) {
        report.mended++;
        continue;
      }
      agreed.delete(standing.reference);
      await raise(auditor, standing);
    }
    await clear(auditor, [...agreed.keys()]);
    count += items.length;
    after = next ?? undefined;
  } while (after);
  return count;
}

/** Catches up on the reservation's payment, and returns the difference if it is still there. */
async function lookAgain<Item>(
  auditor: Auditor,
  { reread, adopt, compare }: Book<Item>,
  item: Item,
  suspected: Difference,
): Promise<Difference | undefined> {
  const { store, gateway, breaker } = auditor;
  const { reservationId } = suspected;
  if (!reservationId) return suspected;
  const known = await findLiveAttempt(store.db, reservationId);
  if (known) await checkGateway(auditor, { attemptId: known.id, topic: 'refunds' });
  const adopted = adopt && (await transact(store, GATEWAY, (change) => adopt(change, reservationId, item)));
  if (adopted) await checkGateway(auditor, { attemptId: adopted.id, topic: 'refunds' });
  const present = reread ? await breaker.guard(() => reread(gateway, item)) : [item];
  return (await compare(store.db, present)).find(({ reference }) => reference === suspected.reference);
}

async function raise({ store, report, onDifference }: Auditor, difference: Difference): Promise<void> {
  await transact(store, SYSTEM, (change) =>
    raiseAttention(change, { kind: 'audit_difference', ...difference }),
  );
  report.differences++;
  onDifference?.(difference);
}

function clear({ store }: GatewayAccess, references: string[]): Promise<void> {
  return transact(store, SYSTEM, (change) => clearAttention(change, ['audit_difference'], ...references));
}
