import type { Writable } from 'node:stream';
import type { Compilable, Transaction } from 'kysely';
import type pg from 'pg';
import pgUtils from 'pg/lib/utils.js';
import type { Schema } from './schema.js';

export type Send = (text: string, values: unknown[]) => Promise<Partial<pg.QueryResult>>;

const UNAWAITED = '/* unawaited */ ';

/**
 * For a write whose result is not needed. It travels with the transaction's next statement or its
 * commit, which saves a round trip. If it fails, that one throws and nothing is committed.
 */
export async function writeWithNext(tx: Transaction<Schema>, write: Compilable): Promise<void> {
  const compiled = write.compile();
  await tx.executeQuery({ ...compiled, sql: UNAWAITED + compiled.sql });
}

/** Holds back one connection's `begin` and unawaited writes until there is a statement to wait for. */
export function pipelined(socket: Writable, send: Send): Send {
  let heldBack: Parameters<Send>[] = [];
  return async (text, values) => {
    if (text === 'begin' || text.startsWith(UNAWAITED)) {
      // Encoded now: a value that failed later would never reach the server, and the commit behind it would.
      heldBack.push([text, values.map((value) => pgUtils.prepareValue(value))]);
      return { rows: [] };
    }
    const ahead = text === 'rollback' ? [] : heldBack;
    heldBack = [];
    socket.cork();
    const earlier = ahead.map((statement) => send(...statement));
    const answer = send(text, values);
    socket.uncork();
    // The first failure is the cause: those behind it only say that the transaction has been aborted.
    for (const result of await Promise.allSettled([...earlier, answer])) {
      if (result.status === 'rejected') throw result.reason;
    }
    return answer;
  };
}
