import { Kysely } from 'kysely';
import pg from 'pg';
import { SECOND_MS } from '../clock.js';
import { camelCaseDialect } from './dialect.js';
import { preparing, STALE_STATEMENT } from './prepared.js';
import type { Database, Schema } from './schema.js';

export interface DatabaseOptions {
  url: string;
  poolSize: number;
  onConnectionError: (error: Error) => void;
}

export function connectDatabase({ url, poolSize, onConnectionError }: DatabaseOptions): Database {
  const pool = new pg.Pool({
    connectionString: url,
    max: poolSize,
    application_name: 'holdfast',
    connectionTimeoutMillis: 10 * SECOND_MS,
    idleTimeoutMillis: 60 * SECOND_MS,
    pipeline: true,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10 * SECOND_MS,
    // A frozen process must not keep a reservation locked.
    idle_in_transaction_session_timeout: 30 * SECOND_MS,
  });
  // An unheard 'error' event would end the process. The pool repeats what its idle clients report.
  pool.on('connect', (client) => client.on('error', onConnectionError));
  pool.on('error', () => undefined);
  return new Kysely<Schema>(camelCaseDialect(preparing(pool)));
}

// SQLSTATE classes 08, 53 and 57: connection, resources, shutdown.
const OUTAGE_CODE = /^(08|53|57|ECONN|EPIPE|ETIMEDOUT|ENOTFOUND|EAI_AGAIN|EHOSTUNREACH)/;
const OUTAGE_MESSAGE = /Connection terminated|timeout exceeded when trying to connect|not queryable/;

/** True if the same request may well succeed when it is sent again. */
export function isDatabaseOutage(error: unknown): boolean {
  if (!(error instanceof Error)) return false;
  if ('code' in error && error.code === STALE_STATEMENT) return true;
  return ('code' in error && OUTAGE_CODE.test(String(error.code))) || OUTAGE_MESSAGE.test(error.message);
}
