import { appendFileSync, closeSync, ftruncateSync, mkdirSync, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

type Entry = [table: string, row: Row];
type Indexes<T, Index extends string> = Record<Index, (row: T) => string | null>;

export interface Row {
  id: string;
}

/**
 * Tables held in memory over an append-only file. Rows saved together share a line, so a crash keeps
 * all of them or none. Lines reach the kernel without an fsync: they outlive the process, not the machine.
 */
export class Journal {
  private readonly file: number;
  private readonly replayed = new Map<string, Row[]>();
  private unwritten: Entry[] = [];
  private closed = false;

  constructor(dataDir: string) {
    mkdirSync(dataDir, { recursive: true });
    const path = join(dataDir, 'sandbox-journal.jsonl');
    this.file = openSync(path, 'a', 0o600);
    try {
      // What follows the last whole line was torn by a crash, and nobody was told of it.
      ftruncateSync(this.file, this.replay(readFileSync(path)));
    } catch (cause) {
      closeSync(this.file);
      throw new Error(`The sandbox's books in ${path} are damaged. Move the file to start afresh.`, {
        cause,
      });
    }
  }

  /** An index's key must never change once its row is saved. */
  table<T extends Row, Index extends string = never>(
    name: string,
    indexes: Indexes<T, Index>,
  ): Table<T, Index> {
    const rows = (this.replayed.get(name) ?? []) as T[];
    this.replayed.delete(name);
    return new Table(rows, indexes, (row) => {
      if (this.unwritten.push([name, row]) === 1) setImmediate(() => this.flush());
    });
  }

  /** Call before telling anyone outside about a change. */
  flush(): void {
    if (this.closed || this.unwritten.length === 0) return;
    appendFileSync(this.file, `${JSON.stringify(this.unwritten)}\n`);
    this.unwritten = [];
  }

  close(): void {
    this.flush();
    this.closed = true;
    closeSync(this.file);
  }

  private replay(bytes: Buffer): number {
    let start = 0;
    for (let end = bytes.indexOf('\n'); end !== -1; end = bytes.indexOf('\n', start)) {
      for (const [name, row] of JSON.parse(bytes.toString('utf8', start, end)) as Entry[]) {
        append(this.replayed, name, row);
      }
      start = end + 1;
    }
    return start;
  }
}

/** Rows in order of creation. Saving a known id replaces its row in place. */
export class Table<T extends Row, Index extends string = never> {
  private readonly rows: T[] = [];
  private readonly positions = new Map<string, number>();
  private readonly groups = new Map<string, number[]>();
  private readonly indexes: [name: string, keyOf: (row: T) => string | null][];

  constructor(
    history: T[],
    indexes: Indexes<T, Index>,
    private readonly write: (row: T) => void,
  ) {
    this.indexes = Object.entries(indexes);
    for (const row of history) this.remember(row);
  }

  save(row: T): T {
    this.remember(row);
    this.write(row);
    return row;
  }

  get(id: string): T | undefined {
    const position = this.positions.get(id);
    return position === undefined ? undefined : this.rows[position];
  }

  positionOf(id: string): number | undefined {
    return this.positions.get(id);
  }

  all(): readonly T[] {
    return this.rows;
  }

  /** Without a key, every row. */
  where(index: Index, key: string | undefined): readonly T[] {
    if (key === undefined) return this.rows;
    return (this.groups.get(`${index}:${key}`) ?? []).map((position) => this.rows[position] as T);
  }

  private remember(row: T): void {
    const position = this.positions.get(row.id) ?? this.rows.length;
    if (position === this.rows.length) {
      this.positions.set(row.id, position);
      for (const [index, keyOf] of this.indexes) {
        const key = keyOf(row);
        if (key !== null) append(this.groups, `${index}:${key}`, position);
      }
    }
    this.rows[position] = row;
  }
}

function append<T>(lists: Map<string, T[]>, key: string, item: T): void {
  const list = lists.get(key);
  if (list) list.push(item);
  else lists.set(key, [item]);
}
