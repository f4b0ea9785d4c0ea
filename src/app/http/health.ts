import type { RouteConfig } from '@asteasolutions/zod-to-openapi';
import type { Express } from 'express';
import { sql } from 'kysely';
import { z } from 'zod';
import type { Database } from '../../domain/db/schema.js';
import { describeRefusals, jsonAnswer } from './openapi.js';

/** Ready means that a request can be taken, and PostgreSQL is all that this needs: Temporal can catch up later. */
export function mountHealth(app: Express, db: Database): void {
  app
    .get('/healthz', (_request, response) => void response.json({ status: 'ok' }))
    .get('/readyz', async (_request, response) => {
      await sql`select 1`.execute(db);
      response.json({ status: 'ok' });
    });
}

const OK = jsonAnswer('Yes', z.object({ status: z.literal('ok') }));

export const HEALTH_DOCS: RouteConfig[] = [
  {
    method: 'get',
    path: '/healthz',
    tags: ['health'],
    summary: 'Is the process alive?',
    responses: { 200: OK },
  },
  {
    method: 'get',
    path: '/readyz',
    tags: ['health'],
    summary: 'Can a request be taken?',
    responses: { 200: OK, ...describeRefusals([]) },
  },
];
