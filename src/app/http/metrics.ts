import type { RouteConfig } from '@asteasolutions/zod-to-openapi';
import type { Express } from 'express';
import { z } from 'zod';
import { rolesWith } from '../../domain/access/roles.js';
import { sha256 } from '../../domain/ids.js';
import type { Parts } from '../assemble.js';
import { METRICS_CONTENT_TYPE } from '../metrics.js';
import { bearerOf, type Doorkeeper } from './doorkeeper.js';
import { describeRefusals } from './openapi.js';

/** The token needs no database, so a scrape still works when that is what has failed. */
export function mountMetrics(app: Express, { config, metrics, budget }: Parts, doorkeeper: Doorkeeper): void {
  const tokenHash = config.METRICS_TOKEN && sha256(config.METRICS_TOKEN);
  const checkKey = doorkeeper.require('readOperations');
  app.get(
    '/metrics',
    (request, response, next) =>
      sha256(bearerOf(request)) === tokenHash ? next() : checkKey(request, response, next),
    async (_request, response) => void response.type(METRICS_CONTENT_TYPE).send(await metrics.scrape(budget)),
  );
}

export const METRICS_DOCS: RouteConfig = {
  method: 'get',
  path: '/metrics',
  tags: ['health'],
  summary: 'Read the metrics, as Prometheus does',
  description: `Takes METRICS_TOKEN, or a key. Roles: ${rolesWith('readOperations').join(', ')}.`,
  security: [{ apiKey: [] }],
  responses: {
    200: { description: 'Success', content: { 'text/plain': { schema: z.string() } } },
    ...describeRefusals(['unauthenticated', 'forbidden', 'rate_limited']),
  },
};
