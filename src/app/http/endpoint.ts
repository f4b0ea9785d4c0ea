import express, { type Request, type RequestHandler, type Response, type Router } from 'express';
import { z } from 'zod';
import type { Caller } from '../../domain/access/keys.js';
import type { Permission } from '../../domain/access/roles.js';
import { Id, parseInput } from '../../domain/input/fields.js';
import type { Requester } from '../../domain/input/idempotency.js';
import { invalidField, Refusal, type RefusalCode } from '../../domain/refusal.js';
import type { Doorkeeper } from './doorkeeper.js';
import { problem } from './problems.js';

export const MAX_BODY_BYTES = 64 * 1024;
export const MAX_NESTING = 16;

/** One `/v1` route. The same description guards it, validates it and documents it. */
export interface Endpoint<Query = unknown, Body = unknown> {
  method: 'get' | 'post' | 'put' | 'delete';
  /** In OpenAPI's spelling, with at most one parameter, `{id}`. */
  path: string;
  summary: string;
  description?: string;
  permission: Permission;
  id?: z.ZodType<string>;
  query?: z.ZodType<Query> & z.ZodObject;
  body?: z.ZodType<Body>;
  maxBodyBytes?: number;
  needsIdempotencyKey?: boolean;
  /** By status. The first is the default. */
  answers: Record<number, z.ZodType | 'text/csv'>;
  refusals?: RefusalCode[];
  /** Returns the JSON to answer with, or nothing if it has answered by itself. */
  handle(call: Call<Query, Body>): Promise<unknown>;
}

export interface Call<Query, Body> {
  id: string;
  query: Query;
  body: Body;
  caller: Caller;
  requester: Requester;
  request: Request;
  response: Response;
}

export function endpoint<Query = undefined, Body = undefined>(definition: Endpoint<Query, Body>): Endpoint {
  return definition;
}

export function pageOf(item: z.ZodType): z.ZodType {
  return z.object({ data: z.array(item), nextCursor: z.string().nullable() });
}

export function mountEndpoints(router: Router, doorkeeper: Doorkeeper, endpoints: Endpoint[]): void {
  const routeOf = ({ path }: Endpoint): string => path.replace('{id}', ':id');
  for (const definition of endpoints) {
    // Any content type: `curl -d` sends JSON as a form.
    const readBody = express.json({
      limit: definition.maxBodyBytes ?? MAX_BODY_BYTES,
      type: () => true,
      verify: refuseEmpty,
    });
    const steps = [
      doorkeeper.require(definition.permission),
      ...(definition.body ? [readBody] : []),
      answer(definition),
    ];
    router[definition.method](routeOf(definition), ...steps);
  }
  for (const route of new Set(endpoints.map(routeOf))) {
    const allowed = endpoints
      .filter((other) => routeOf(other) === route)
      .map(({ method }) => method.toUpperCase());
    router.all(route, refuseMethod(allowed));
  }
}

/** The parser would read no bytes as `{}`, and a PUT that lost its body would reset everything to its default. */
function refuseEmpty(_request: unknown, _response: unknown, bytes: Buffer): void {
  if (bytes.length === 0) throw invalidField('body', 'is required');
}

export function refuseMethod(allowed: string[]): RequestHandler {
  const body = JSON.stringify(problem(405, 'method_not_allowed', `Use ${allowed.join(' or ')} here.`));
  return (_request, response) =>
    void response.status(405).set('Allow', allowed.join(', ')).type('application/problem+json').send(body);
}

function answer(definition: Endpoint): RequestHandler {
  const Path = z.object({ id: definition.id ?? Id });
  const defaultStatus = Number(Object.keys(definition.answers)[0]);
  return async (request, response) => {
    const caller = response.locals.caller as Caller;
    const idempotencyKey = definition.needsIdempotencyKey ? readIdempotencyKey(request) : '';
    if (nestsDeeperThan(MAX_NESTING, request.body))
      throw invalidField('body', `must not nest more than ${MAX_NESTING} levels deep`);
    response.status(defaultStatus);
    const result = await definition.handle({
      id: 'id' in request.params ? parseInput(Path, request.params).id : '',
      query: definition.query && parseInput(definition.query, request.query),
      body: definition.body && parseInput(definition.body, request.body),
      caller,
      requester: { id: caller.id, name: caller.name, idempotencyKey },
      request,
      response,
    });
    if (result !== undefined) response.json(result);
  };
}

function nestsDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => nestsDeeperThan(levels - 1, inner));
}

function readIdempotencyKey(request: Request): string {
  const key = request.get('Idempotency-Key')?.replace(/^"(.*)"$/, '$1');
  if (!key) {
    throw new Refusal(
      'idempotency_key_missing',
      'Send an Idempotency-Key header: any unique text, repeated on each retry.',
    );
  }
  if (key.length > 255) throw invalidField('Idempotency-Key', 'must be at most 255 characters');
  return key;
}
