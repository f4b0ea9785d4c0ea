import { STATUS_CODES } from 'node:http';
import type { ErrorRequestHandler } from 'express';
import type { Logger } from 'pino';
import { z } from 'zod';
import { isDatabaseOutage } from '../../domain/db/outage.js';
import { Refusal, type RefusalCode } from '../../domain/refusal.js';

export const Problem = z
  .looseObject({
    title: z.string(),
    status: z.number().int(),
    code: z.string().meta({ description: 'Stable: branch on this.' }),
    detail: z.string(),
    errors: z.array(z.object({ field: z.string(), message: z.string() })).optional(),
  })
  .meta({ id: 'Problem', description: 'An RFC 9457 problem document.' });
export type Problem = z.infer<typeof Problem>;

export const STATUS_BY_CODE: Record<RefusalCode, number> = {
  idempotency_key_missing: 400,
  unauthenticated: 401,
  bad_signature: 401,
  card_declined: 402,
  forbidden: 403,
  own_ticket: 403,
  not_found: 404,
  sold_out: 409,
  payment_expired: 409,
  reservation_cancelled: 409,
  not_paid: 409,
  nothing_due: 409,
  payment_in_progress: 409,
  already_checked_in: 409,
  stay_over: 409,
  spots_in_use: 409,
  already_decided: 409,
  action_not_available: 409,
  last_admin_key: 409,
  invalid_request: 422,
  idempotency_key_reused: 422,
  rate_limited: 429,
  gateway_unavailable: 503,
  overloaded: 503,
};

/** The one place where failures become answers. Only bugs and outages are logged. */
export function answerWithProblem(log: Logger): ErrorRequestHandler {
  return (error: unknown, _request, response, _next) => {
    const answer = toProblem(error);
    if (answer.status >= 500 && !(error instanceof Refusal)) {
      log.error({ err: error, requestId: response.get('X-Request-Id') }, 'A request failed');
    }
    // A stream that broke part-way must not look complete.
    if (response.headersSent) return void response.destroy();
    if (answer.status === 429 || answer.status === 503)
      response.set('Retry-After', String(Number(answer.retryAfterSeconds ?? 1)));
    if (answer.code === 'unauthenticated') response.set('WWW-Authenticate', 'Bearer');
    response.status(answer.status).type('application/problem+json').send(JSON.stringify(answer));
  };
}

export function toProblem(error: unknown): Problem {
  if (error instanceof Refusal)
    return { ...error.details, ...problem(STATUS_BY_CODE[error.code], error.code, error.message) };
  const { status, type, limit } = Object(error) as { status?: number; type?: string; limit?: number };
  if (status === 413) return bodyProblem(413, 'body_too_large', `is larger than ${limit} bytes`);
  if (type === 'entity.parse.failed' || error instanceof BrokenJson)
    return bodyProblem(400, 'malformed_json', 'is not valid JSON');
  // Express's own refusals, such as a broken percent escape or an unknown encoding.
  if (status && status >= 400 && status < 500)
    return problem(status, 'unreadable_request', 'The request could not be read.');
  if (isDatabaseOutage(error)) {
    return problem(
      503,
      'database_unavailable',
      'The database is unavailable. Repeat the request with the same Idempotency-Key.',
    );
  }
  return problem(500, 'internal_error', 'Something went wrong on our side. It has been logged.');
}

export class BrokenJson extends Error {}

export function problem(status: number, code: string, detail: string): Problem {
  return { title: STATUS_CODES[status] ?? 'Error', status, code, detail };
}

function bodyProblem(status: number, code: string, message: string): Problem {
  return { ...problem(status, code, `body: ${message}`), errors: [{ field: 'body', message }] };
}
