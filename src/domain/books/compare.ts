import { sql } from 'kysely';
import type { Database, Refund } from '../db/schema.js';
import { formatMoney } from '../money.js';
import type { GatewayCharge, GatewayDispute, GatewayRefund } from '../payments/gateway-facts.js';
import { endingIdOf } from '../refunds/disputes.js';

export interface Difference {
  /** The gateway's id for the charge, refund or dispute. */
  reference: string;
  reservationId: string | null;
  summary: string;
  amountMinor: number;
  currency: string;
}

/** The gateway's charges that our ledger lacks or has otherwise. */
export async function compareCharges(db: Database, charges: GatewayCharge[]): Promise<Difference[]> {
  const ours = await db
    .selectFrom('ledger')
    .select(['reference', 'reservationId', 'amountMinor', 'currency'])
    .where('reference', '=', sql<string>`any(${charges.map(({ intentId }) => intentId)})`)
    .where('kind', '=', 'payment')
    .where('method', '=', 'gateway')
    .execute();
  const owners = await ownersOf(db, charges);
  return charges.flatMap(({ intentId: reference, reservationId: named, amountMinor, currency }) => {
    const entry = ours.find((payment) => payment.reference === reference);
    if (entry?.amountMinor === amountMinor && entry.currency === currency) return [];
    const ourSide = entry ? formatMoney(entry.amountMinor, entry.currency) : 'nothing';
    const summary = `The gateway took ${formatMoney(amountMinor, currency)} in ${reference}; our books show ${ourSide}.`;
    return {
      reference,
      reservationId: owners.get(reference) ?? (named ? owners.get(named) : null) ?? null,
      summary,
      amountMinor,
      currency,
    };
  });
}

const GATEWAY_STATE: Partial<Record<Refund['status'], GatewayRefund['state']>> = {
  PENDING: 'pending',
  SUCCEEDED: 'succeeded',
  FAILED: 'failed',
};

/** The gateway's refunds that ours do not match in amount and state. */
export async function compareRefunds(db: Database, refunds: GatewayRefund[]): Promise<Difference[]> {
  const ours = await db
    .selectFrom('refunds')
    .select(['gatewayId', 'status', 'amountMinor', 'currency'])
    .where('gatewayId', '=', sql<string>`any(${refunds.map(({ gatewayId }) => gatewayId)})`)
    .execute();
  const owners = await ownersOf(db, refunds);
  return refunds.flatMap(({ gatewayId: reference, intentId, state, amountMinor, currency }) => {
    const row = ours.find(({ gatewayId }) => gatewayId === reference);
    const agrees = row
      ? GATEWAY_STATE[row.status] === state && (state === 'failed' || row.amountMinor === amountMinor)
      : state === 'failed';
    if (agrees) return [];
    const ourSide = row
      ? `${formatMoney(row.amountMinor, row.currency)}, ${row.status.toLowerCase()}`
      : 'nothing';
    const summary = `The gateway shows refund ${reference} as ${formatMoney(amountMinor, currency)}, ${state}; our books show ${ourSide}.`;
    return { reference, reservationId: owners.get(intentId) ?? null, summary, amountMinor, currency };
  });
}

export type ListedDispute = GatewayDispute & { currency: string };

/** The gateway's disputes whose opening or ending we have not recorded. */
export async function compareDisputes(db: Database, disputes: ListedDispute[]): Promise<Difference[]> {
  const { rows } = await sql<{ mark: string }>`
    select reference as mark from ledger
      where kind = 'dispute' and reference = any(${disputes.map(({ gatewayId }) => gatewayId)})
    union all
    select message_id from events where source = 'gateway' and message_id = any(${disputes.map(endingIdOf)})`.execute(
    db,
  );
  const owners = await ownersOf(db, disputes);
  return disputes.flatMap((dispute) => {
    const { gatewayId: reference, intentId, state, amountMinor, currency } = dispute;
    if (rows.some(({ mark }) => mark === (state === 'open' ? reference : endingIdOf(dispute)))) return [];
    const summary = `The gateway shows dispute ${reference} over ${formatMoney(amountMinor, currency)} as ${state}; our books do not.`;
    return { reference, reservationId: owners.get(intentId) ?? null, summary, amountMinor, currency };
  });
}

/** Maps the intents, and the reservations that their metadata names, to reservations that exist. */
async function ownersOf(
  db: Database,
  items: { intentId: string; reservationId?: string | null }[],
): Promise<Map<string, string>> {
  const { rows } = await sql<{ name: string; owner: string }>`
    select intent_id as name, reservation_id as owner from payment_attempts
      where intent_id = any(${items.map(({ intentId }) => intentId)})
    union all select id, id from reservations where id = any(${items.map(({ reservationId }) => reservationId ?? '')})`.execute(
    db,
  );
  return new Map(rows.map(({ name, owner }) => [name, owner]));
}
