import { STALE_STATEMENT } from './prepared.js';

// SQLSTATE classes 08, 53 and 57: connection, resources, shutdown. 25P03 ends a transaction that stalled.
const OUTAGE_CODE = /^(08|53|57|25P03|ECONN|EPIPE|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH)/;
const OUTAGE_MESSAGE = /Connection terminated|timeout exceeded when trying to connect|not queryable/;

/** True if the same request may well succeed when it is sent again. */
export function isDatabaseOutage(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  if ('syscall' in error && error.syscall === 'connect') return true;
  if ('code' in error && error.code === STALE_STATEMENT) return true;
  return ('code' in error && OUTAGE_CODE.test(String(error.code))) || OUTAGE_MESSAGE.test(error.message);
}
