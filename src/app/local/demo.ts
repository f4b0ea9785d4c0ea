import { DateTime } from 'luxon';
import { parseInput } from '../../domain/input/fields.js';
import { findLot } from '../../domain/lots/lots.js';
import { LotRequest, saveLot } from '../../domain/lots/save-lot.js';
import { SYSTEM, type Store } from '../../domain/store.js';

const DEMO_LOT_ID = 'demo';
const TIME_ZONE = 'Europe/Berlin';

/** Makes the demo lot once. Changes made to it are kept. */
export async function ensureDemoLot(store: Store): Promise<void> {
  if (await findLot(store.db, DEMO_LOT_ID)) return;
  const spots = ['A', 'B', 'C', 'D'].flatMap((row) =>
    Array.from({ length: 25 }, (_, index) => `${row}${index + 1}`),
  );
  const lot = {
    name: 'Demo Garage',
    timeZone: TIME_ZONE,
    country: 'DE',
    currency: 'EUR',
    hourlyRateMinor: 250,
    spots,
    isPublic: true,
  };
  await saveLot(store, SYSTEM, DEMO_LOT_ID, parseInput(LotRequest, lot));
}

/** A command that books tomorrow morning in the demo lot. */
export function demoBookingCommand(url: string, key: string, now: Date): string {
  const tomorrow = DateTime.fromJSDate(now, { zone: TIME_ZONE }).plus({ days: 1 }).toISODate();
  const body = {
    lotId: DEMO_LOT_ID,
    startsAt: `${tomorrow}T09:00`,
    endsAt: `${tomorrow}T12:00`,
    plate: 'B-HF 1234',
    driver: { phone: '+447700900123' },
    payment: { method: 'card', token: 'pm_card_visa' },
  };
  return [
    `curl -s ${url}/v1/reservations`,
    `-H ${quoted(`Authorization: Bearer ${key}`)}`,
    `-H 'Idempotency-Key: demo-${now.getTime()}'`,
    `-H 'Content-Type: application/json'`,
    `-d ${quoted(JSON.stringify(body))}`,
  ].join(' \\\n    ');
}

function quoted(text: string): string {
  return `'${text.replaceAll("'", String.raw`'\''`)}'`;
}
