import { sleep } from '@temporalio/workflow';
import type { Refund } from '../src/domain/db/schema.js';
import { payRefund } from './steps.js';

const FIRST_LOOK_MS = 30_000;
const LONGEST_GAP_MS = 6 * 60 * 60_000;

/** Pays one refund order, whatever caused it, and follows it for as long as the bank takes. */
export async function refund(refundId: string): Promise<Refund['status']> {
  let status = await payRefund(refundId);
  // A webhook usually brings the news first. Looking as well covers a lost one.
  for (let gapMs = FIRST_LOOK_MS; status === 'PENDING'; gapMs = Math.min(gapMs * 2, LONGEST_GAP_MS)) {
    await sleep(gapMs);
    status = await payRefund(refundId);
  }
  return status;
}
