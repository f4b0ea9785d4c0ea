import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { request } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { SandboxClient } from '../../sandbox/client.js';
import { startSandbox } from '../../sandbox/index.js';
import type { Books, FaultPlan } from '../../sandbox/types.js';
import { PAYMENTS, PRICE_MINOR } from './callers.js';
import { inParallel, until } from './pacing.js';

const RETRIES = 3;
const AT_ONCE = 500;

export interface NaivePayment {
  id: string;
  /** As far as the client can tell. */
  isPaid: boolean;
}

/** Charges cards without Holdfast, on a sandbox of its own: three retries, and a new key for each try. */
export async function payNaively(
  count: number,
  faults: FaultPlan,
  timeoutMs: number,
): Promise<{ payments: NaivePayment[]; books: Books }> {
  const dataDir = await mkdtemp(join(tmpdir(), 'holdfast-naive-'));
  const server = await startSandbox({ port: 0, dataDir, twilioAuthToken: 'unused' });
  try {
    const sandbox = new SandboxClient(server.url);
    await sandbox.setFaults(faults);
    const payments = await inParallel(count, AT_ONCE, async (index) => {
      const id = `naive-${index + 1}`;
      for (let retry = 0; retry <= RETRIES; retry++) {
        if (await charge(server.url, id, timeoutMs)) return { id, isPaid: true };
      }
      return { id, isPaid: false };
    });
    await until('slow charges to land', async () => (await sandbox.counts()).inFlight === 0);
    return { payments, books: await sandbox.books() };
  } finally {
    await server.close();
    await rm(dataDir, { recursive: true, force: true });
  }
}

function charge(gatewayUrl: string, reservationId: string, timeoutMs: number): Promise<boolean> {
  const form = new URLSearchParams({
    amount: String(PRICE_MINOR),
    currency: 'eur',
    payment_method: PAYMENTS.card.token,
    confirm: 'true',
    'metadata[reservationId]': reservationId,
  });
  const headers = {
    Authorization: 'Bearer sk_test_naive',
    'Content-Type': 'application/x-www-form-urlencoded',
    'Idempotency-Key': randomUUID(),
  };
  return new Promise((resolve) => {
    const call = request(`${gatewayUrl}/v1/payment_intents`, { method: 'POST', headers, agent: false });
    call.on('response', (response) => resolve(response.resume().statusCode === 200));
    call.on('error', () => resolve(false));
    call.end(form.toString(), () => call.setTimeout(timeoutMs, () => call.destroy()));
  });
}
