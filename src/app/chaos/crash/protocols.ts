/** A request that changes something for good: a commit, or a call that a provider acts on. */
export interface Effect {
  /** The same for the same step of any booking. */
  label: string;
  /** What it carries, in which the ids of its booking can be found. */
  content: string;
}

/** Takes the first whole request off one connection's unread bytes, if there is one yet. */
export type Reader = (unread: Buffer) => { length: number; effect?: Effect } | undefined;

const WRITE = /\b(?:insert into|(?<!for |key |do )update|delete from) "?\w+/g;
const TIMELINE_TYPE = /^[a-z]+\.[a-z_]+$/;

/** An effect is the COMMIT of a transaction that wrote, or a write outside any transaction. */
export function postgresReader(): Reader {
  const prepared = new Map<string, string>();
  let hasStarted = false;
  let isInTransaction = false;
  let writes: string[] = [];
  let values: string[] = [];
  /** The entries that it adds to the timeline, which name it better than its tables do. */
  let notes: string[] = [];

  return (unread) => {
    if (!hasStarted) {
      // The first message alone has no type byte.
      if (unread.length < 4 || unread.length < unread.readInt32BE(0)) return undefined;
      hasStarted = true;
      return { length: unread.readInt32BE(0) };
    }
    const request = readStatement(unread, prepared);
    if (!request) return undefined;
    const { length, sql } = request;
    writes.push(...(sql.match(WRITE) ?? []).map((write) => write.replace('"', '')));
    values.push(...request.values);
    if (sql.includes('"timeline"'))
      notes.push(...request.values.filter((value) => TIMELINE_TYPE.test(value)));
    if (/^(begin|start transaction)/.test(sql)) isInTransaction = true;
    else if (sql === 'commit' || sql === 'rollback') isInTransaction = false;
    if (isInTransaction) return { length };

    const name = notes.length > 0 ? notes.join(', ') : [...new Set(writes)].join(', ');
    const isWrite = writes.length > 0 && sql !== 'rollback';
    const effect = isWrite ? { label: `commit ${name}`, content: values.join(' ') } : undefined;
    [writes, values, notes] = [[], [], []];
    return { length, effect };
  };
}

/** Reads on to the message that makes the server answer, so that no part of a statement goes ahead. */
function readStatement(
  unread: Buffer,
  prepared: Map<string, string>,
): { length: number; sql: string; values: string[] } | undefined {
  let [sql, values] = ['', [] as string[]];
  for (let start = 0; start + 5 <= unread.length;) {
    const type = unread.toString('latin1', start, start + 1);
    const end = start + 1 + unread.readInt32BE(start + 1);
    if (end > unread.length) return undefined;
    const body = unread.subarray(start + 5, end);
    const [first = '', second = ''] = body.toString().split('\0', 2);
    if (type === 'Q') sql = first;
    // A prepared statement's text is sent once on each connection, and after that only its name.
    if (type === 'P') prepared.set(first, second);
    if (type === 'B') [sql, values] = [prepared.get(second) ?? '', boundValues(body)];
    if (!'PBDEHC'.includes(type)) return { length: end, sql, values };
    start = end;
  }
  return undefined;
}

function boundValues(bind: Buffer): string[] {
  const afterNames = bind.indexOf(0, bind.indexOf(0) + 1) + 1;
  const afterFormats = afterNames + 2 + 2 * bind.readUInt16BE(afterNames);
  let position = afterFormats + 2;
  return Array.from({ length: bind.readUInt16BE(afterFormats) }, () => {
    const start = position + 4;
    position = start + Math.max(0, bind.readInt32BE(position));
    return bind.toString('utf8', start, position);
  });
}

/** An effect is a POST. */
export function httpReader(): Reader {
  return (unread) => {
    const headEnd = unread.indexOf('\r\n\r\n');
    if (headEnd === -1) return undefined;
    const head = unread.toString('latin1', 0, headEnd);
    const length = headEnd + 4 + Number(/^content-length: *(\d+)/im.exec(head)?.[1] ?? 0);
    if (unread.length < length) return undefined;
    const [method, path = ''] = head.split(' ');
    if (method !== 'POST') return { length };

    const form = new URLSearchParams(unread.toString('utf8', headEnd + 4, length));
    const label = path.endsWith('Messages.json')
      ? 'send an SMS'
      : `POST ${path.replace(/\/\w+\/(\w+)$/, withoutId)}`;
    return { length, effect: { label, content: [path, ...form.values()].join(' ') } };
  };
}

function withoutId(tail: string, action: string): string {
  return /^\/(pi|cs)_/.test(tail) ? `/:id/${action}` : tail;
}

/** An effect is the body of a mail, whose last line makes the server accept it. */
export function smtpReader(): Reader {
  let isInBody = false;
  return (unread) => {
    const ending = isInBody ? '\r\n.\r\n' : '\r\n';
    const end = unread.indexOf(ending);
    if (end === -1) return undefined;
    const text = unread.toString('utf8', 0, end);
    const effect = isInBody ? { label: 'send a mail', content: text.replaceAll('=\r\n', '') } : undefined;
    isInBody = !isInBody && text === 'DATA';
    return { length: end + ending.length, effect };
  };
}
