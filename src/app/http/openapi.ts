import {
  OpenApiGeneratorV31,
  OpenAPIRegistry,
  type ResponseConfig,
  type RouteConfig,
} from '@asteasolutions/zod-to-openapi';
import { z } from 'zod';
import { rolesWith } from '../../domain/access/roles.js';
import type { RefusalCode } from '../../domain/refusal.js';
import type { Endpoint } from './endpoint.js';
import { Problem, STATUS_BY_CODE } from './problems.js';

const ANY_ENDPOINT: RefusalCode[] = [
  'unauthenticated',
  'forbidden',
  'invalid_request',
  'rate_limited',
  'overloaded',
];

/** The API's reference, generated from the schemas that validate its requests. */
export function describeApi(endpoints: Endpoint[], others: RouteConfig[]): object {
  const registry = new OpenAPIRegistry();
  registry.registerComponent('securitySchemes', 'apiKey', { type: 'http', scheme: 'bearer' });
  for (const route of [...endpoints.map(describeEndpoint), ...others]) registry.registerPath(route);
  return new OpenApiGeneratorV31(registry.definitions).generateDocument({
    openapi: '3.1.0',
    info: {
      title: 'Holdfast',
      version: '1',
      description: 'Prepaid parking reservations and refund approvals. Amounts are integer minor units.',
    },
  });
}

function describeEndpoint(endpoint: Endpoint): RouteConfig {
  const { method, path, summary, query, body, needsIdempotencyKey, refusals = [] } = endpoint;
  const hasId = path.includes('{id}');
  const codes: RefusalCode[] = [...ANY_ENDPOINT, ...refusals];
  if (hasId) codes.push('not_found');
  if (needsIdempotencyKey) codes.push('idempotency_key_missing', 'idempotency_key_reused');
  const answers = Object.entries(endpoint.answers).map(([status, schema]): [string, ResponseConfig] => [
    status,
    schema === 'text/csv'
      ? { description: 'Success', content: { 'text/csv': { schema: z.string() } } }
      : jsonAnswer(status === '202' ? 'Accepted, and not finished' : 'Success', schema),
  ]);
  return {
    method,
    path,
    summary,
    description: [endpoint.description, `Roles: ${rolesWith(endpoint.permission).join(', ')}.`]
      .filter(Boolean)
      .join('\n\n'),
    tags: [path.split('/')[2]?.split('.')[0] ?? ''],
    security: [{ apiKey: [] }],
    request: {
      params: hasId ? z.object({ id: endpoint.id ?? z.string().regex(/^[\w.-]{1,100}$/) }) : undefined,
      query,
      headers: needsIdempotencyKey ? z.object({ 'Idempotency-Key': z.string().min(1).max(255) }) : undefined,
      body: body && { required: true, content: { 'application/json': { schema: body } } },
    },
    responses: { ...describeRefusals(codes), ...Object.fromEntries(answers) },
  };
}

export function jsonAnswer(description: string, schema: z.ZodType): ResponseConfig {
  return { description, content: { 'application/json': { schema } } };
}

export function describeRefusals(codes: RefusalCode[]): Record<string, ResponseConfig> {
  const byStatus: Record<number, string[]> = {
    400: ['malformed_json', 'unreadable_request'],
    413: ['body_too_large'],
    415: ['unreadable_request'],
    503: ['database_unavailable'],
  };
  for (const code of new Set(codes)) (byStatus[STATUS_BY_CODE[code]] ??= []).push(code);
  return Object.fromEntries(
    Object.entries(byStatus).map(([status, names]) => [
      status,
      { description: names.join(', '), content: { 'application/problem+json': { schema: Problem } } },
    ]),
  );
}
