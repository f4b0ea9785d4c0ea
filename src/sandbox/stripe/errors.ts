import { json, type Reply } from '../http.js';
import type { Row, Table } from '../journal.js';

/** An error in Stripe's shape. Unless the details say otherwise, it is an `invalid_request_error`. */
export class StripeRefusal extends Error {
  constructor(
    readonly status: number,
    message: string,
    private readonly details: { type?: string; code?: string; param?: string; payment_intent?: object } = {},
  ) {
    super(message);
  }

  toReply(headers?: Record<string, string>): Reply {
    const error = { type: 'invalid_request_error', message: this.message, ...this.details };
    return json(this.status, { error }, headers);
  }
}

/** A missing object is a 404 when the path names it, and a 400 when a parameter does. */
export function find<T extends Row>(
  table: Pick<Table<T>, 'get'>,
  kind: string,
  id: string,
  param?: string,
): T {
  const row = table.get(id);
  if (row) return row;
  throw noSuch(kind, id, param);
}

export function noSuch(kind: string, id: string, param?: string): StripeRefusal {
  return new StripeRefusal(param ? 400 : 404, `No such ${kind}: '${id}'`, {
    code: 'resource_missing',
    param,
  });
}
