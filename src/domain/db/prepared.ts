import type { PostgresPool, PostgresPoolClient } from 'kysely';
import type pg from 'pg';

/** Far above what Holdfast sends. It bounds what each connection remembers. */
const MAX_PREPARED = 1000;

/** A server that fails over without a reset would otherwise leave the relay and the sweep waiting for hours. */
const SILENCE_LIMIT_MS = 60_000;

/** A migration has changed the columns that a prepared statement returns. */
export const STALE_STATEMENT = '0A000';

/** Prepares each statement once per connection: planning most of ours costs more than running them. */
export function preparing(pool: pg.Pool): PostgresPool {
  const names = new Map<string, string>();
  const clients = new WeakMap<pg.PoolClient, PostgresPoolClient>();
  let named = 0;

  function nameOf(text: string): string | undefined {
    if (!names.has(text) && names.size < MAX_PREPARED) names.set(text, `holdfast_${named++}`);
    return names.get(text);
  }

  function wrap(client: pg.PoolClient): PostgresPoolClient {
    const socket = (client as unknown as pg.Client).connection.stream;
    let isBeginOwed = false;

    function send(text: string, values: unknown[]): Promise<pg.QueryResult> {
      // Without values it is a transaction's boundary, or a migration that may take as long as it needs.
      if (values.length === 0) return client.query(text);
      const silence = setTimeout(() => socket.destroy(), SILENCE_LIMIT_MS);
      return client
        .query({ text, values, name: nameOf(text) })
        .catch((error: pg.DatabaseError) => {
          if (error.code === STALE_STATEMENT) names.clear();
          throw error;
        })
        .finally(() => clearTimeout(silence));
    }

    async function query(text: string, values: unknown[]): Promise<Partial<pg.QueryResult>> {
      if (text === 'begin') {
        isBeginOwed = true;
        return { rows: [] };
      }
      if (!isBeginOwed) return send(text, values);
      // It travels with the transaction's first statement, which saves a round trip.
      isBeginOwed = false;
      socket.cork();
      const both = Promise.all([client.query('begin'), send(text, values)]);
      socket.uncork();
      return (await both)[1];
    }
    // The pool gives a client a new `release` each time it lends it.
    const wrapped = {
      query,
      release: (discard?: boolean) => client.release(discard),
    } as unknown as PostgresPoolClient;
    clients.set(client, wrapped);
    return wrapped;
  }

  return {
    connect: () => pool.connect().then((client) => clients.get(client) ?? wrap(client)),
    end: () => pool.end(),
  };
}
