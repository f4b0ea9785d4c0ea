import type { RequestIdentity } from '../db/schema.js';
import { sha256 } from '../ids.js';
import { Refusal } from '../refusal.js';

/** Who sent a creating request, and the key under which they may repeat it. */
export interface Requester {
  id: string;
  name: string;
  idempotencyKey: string;
}

/** `meaning` is the request once cleaned up, so that two spellings of it count as the same. */
export function identify({ id, idempotencyKey }: Requester, meaning: unknown[]): RequestIdentity {
  return { callerId: id, idempotencyKey, requestHash: sha256(JSON.stringify(meaning)) };
}

/** Returns what an earlier request with this key made, provided that it asked for the same thing. */
export function replay<Made extends RequestIdentity>(earlier: Made, request: RequestIdentity): Made {
  if (earlier.requestHash !== request.requestHash) throw keyReused();
  return earlier;
}

export function keyReused(): Refusal {
  return new Refusal(
    'idempotency_key_reused',
    'This Idempotency-Key was used for a different request. Use a new key for a new request.',
  );
}
