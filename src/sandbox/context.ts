import type { Socket } from 'node:net';
import type { Courier } from './courier.js';
import type { Faults } from './faults.js';
import type { Store } from './store.js';
import type { Timers } from './timers.js';

/** What the parts of one running sandbox share. */
export interface Context {
  store: Store;
  faults: Faults;
  courier: Courier;
  timers: Timers;
  now: () => Date;
  /** Where a payer's browser reaches the hosted pages. */
  publicUrl: () => string;
  twilioAuthToken: string;
  slowMs: number;
  lateMs: number;
  hangMs: number;
  inFlight: number;
  /** The idempotency keys of calls that are still running. */
  keysInUse: Set<string>;
}

export function nowSeconds(context: Pick<Context, 'now'>): number {
  return Math.floor(context.now().getTime() / 1000);
}

/** Says nothing until the caller gives up, or drops the connection after `hangMs`. */
export function hang(context: Context, socket: Socket): void {
  if (socket.destroyed) return;
  const callOff = context.timers.after(context.hangMs, () => socket.destroy());
  socket.once('close', callOff);
}
