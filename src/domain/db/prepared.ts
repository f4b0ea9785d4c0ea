import type pg from 'pg';

/** Far above what Holdfast sends. It bounds what each connection remembers. */
const MAX_PREPARED = 1000;

/** A migration has changed the columns that a prepared statement returns. */
export const STALE_STATEMENT = '0A000';

/** Prepares each statement once per connection: planning most of ours costs more than running them. */
export class PreparedStatements {
  readonly #names = new Map<string, string>();
  #named = 0;

  run(client: pg.ClientBase, text: string, values: unknown[]): Promise<pg.QueryResult> {
    // Without values it may be a script of several statements, which cannot be prepared.
    if (values.length === 0) return client.query(text);
    return client.query({ text, values, name: this.#nameOf(text) }).catch((error: pg.DatabaseError) => {
      if (error.code === STALE_STATEMENT) this.#names.clear();
      throw error;
    });
  }

  #nameOf(text: string): string | undefined {
    if (!this.#names.has(text) && this.#names.size < MAX_PREPARED)
      this.#names.set(text, `holdfast_${this.#named++}`);
    return this.#names.get(text);
  }
}
