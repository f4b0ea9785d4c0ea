import express, { Router, type Express } from 'express';
import { Refusal } from '../../domain/refusal.js';
import { Outcomes } from '../../domain/reservations/outcomes.js';
import type { Parts } from '../assemble.js';
import { docsRoutes } from './docs.js';
import { mountEndpoints } from './endpoint.js';
import { HEALTH_DOCS, healthRoutes } from './health.js';
import { describeApi } from './openapi.js';
import { answerWithProblem } from './problems.js';
import { logRequests } from './request-log.js';
import { allEndpoints } from './routes/index.js';
import { WEBHOOK_DOCS, webhookRoutes } from './webhooks.js';

export interface AppOptions {
  role: 'api' | 'worker' | undefined;
  /** Set by `holdfast dev` alone. */
  sandboxUrl?: string;
}

export function createApp(parts: Parts, options: AppOptions): Express {
  const app = express().disable('x-powered-by').disable('etag');
  app.use(logRequests(parts.log), (_request, response, next) => {
    response.setHeader('X-Content-Type-Options', 'nosniff').setHeader('Cache-Control', 'no-store');
    next();
  });
  if (options.role !== 'worker') app.use(publicRoutes(parts, options));
  app.use(healthRoutes(parts.store.db));
  app.use(() => {
    throw new Refusal('not_found', 'There is no such route. The API is described at /docs.');
  });
  return app.use(answerWithProblem(parts.log));
}

function publicRoutes(parts: Parts, { role }: AppOptions): Router {
  // Without a worker in this process, every outcome is another process's commit.
  const outcomes = new Outcomes(parts.store, role === 'api' ? 40 : 500);
  const endpoints = allEndpoints(parts, outcomes);
  const router = Router();
  mountEndpoints(router, parts.store.db, endpoints);
  router.use(webhookRoutes(parts));
  router.use(docsRoutes(() => describeApi(endpoints, [...WEBHOOK_DOCS, ...HEALTH_DOCS])));
  return router;
}
