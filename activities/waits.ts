import { SYSTEM, transact, type Store } from '../src/domain/store.js';
import { expireWait, type WaitOutcome } from '../src/domain/waits/waits.js';

export interface WaitActivities {
  /** Times the wait out unless something has closed it first, and returns the winner. */
  closeWait: (waitId: string) => Promise<WaitOutcome>;
}

export function waitActivities(store: Store): WaitActivities {
  return { closeWait: (waitId) => transact(store, SYSTEM, (change) => expireWait(change, waitId)) };
}
