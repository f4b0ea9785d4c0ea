import { Kysely, type PostgresPool, type PostgresPoolClient } from 'kysely';
import pg from 'pg';
import { SECOND_MS } from '../clock.js';
import { camelCaseDialect } from './dialect.js';
import { pipelined } from './pipeline.js';
import { PreparedStatements } from './prepared.js';
import type { Database, Schema } from './schema.js';

export interface DatabaseOptions {
  url: string;
  poolSize: number;
  onConnectionError?: (error: Error) => void;
  /** A connection is dropped when a statement has had no answer for this long. By default, never. */
  silenceLimitMs?: number;
}

export function connectDatabase(options: DatabaseOptions): Database {
  const { url, poolSize, onConnectionError = () => undefined, silenceLimitMs } = options;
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
  return new Kysely<Schema>(camelCaseDialect(forKysely(pool, silenceLimitMs)));
}

function forKysely(pool: pg.Pool, silenceLimitMs: number | undefined): PostgresPool {
  const statements = new PreparedStatements();
  const clients = new WeakMap<pg.PoolClient, PostgresPoolClient>();

  function adapt(client: pg.PoolClient): PostgresPoolClient {
    const socket = (client as unknown as pg.Client).connection.stream;
    const query = pipelined(socket, (text, values) => {
      const silence = silenceLimitMs && setTimeout(() => socket.destroy(), silenceLimitMs);
      return statements.run(client, text, values).finally(() => clearTimeout(silence));
    });
    // The pool gives a client a new `release` each time it lends it.
    const adapted = { query, release: (discard?: boolean) => client.release(discard) } as PostgresPoolClient;
    clients.set(client, adapted);
    return adapted;
  }

  return {
    connect: () => pool.connect().then((client) => clients.get(client) ?? adapt(client)),
    end: () => pool.end(),
  };
}
