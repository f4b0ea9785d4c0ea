import express, { Router, type Express } from 'express';
import { Refusal } from '../../domain/refusal.js';
import { Outcomes } from '../../domain/reservations/outcomes.js';
import type { Parts } from '../assemble.js';
import { docsRoutes } from './docs.js';
import { Doorkeeper } from './doorkeeper.js';
import { mountEndpoints, refuseMethod } from './endpoint.js';
import { HEALTH_DOCS, mountHealth } from './health.js';
import { METRICS_DOCS, mountMetrics } from './metrics.js';
import { describeApi } from './openapi.js';
import { pageRoutes } from './pages.js';
import { answerWithProblem } from './problems.js';
import { logRequests } from './request-log.js';
import { allEndpoints } from './routes/index.js';
import { shedAbove } from './shed.js';
import { WEBHOOK_DOCS, webhookRoutes } from './webhooks.js';

export interface AppOptions {
  role: 'api' | 'worker' | undefined;
  /** Set by `holdfast dev` alone. */
  sandboxUrl?: string;
}

export function createApp(parts: Parts, options: AppOptions): Express {
  const { config, store, log } = parts;
  const doorkeeper = new Doorkeeper(store.db, config);
  const app = express().disable('x-powered-by').disable('etag').set('trust proxy', config.TRUST_PROXY);
  app.use(logRequests(parts), (_request, response, next) => {
    response.setHeader('X-Content-Type-Options', 'nosniff').setHeader('Cache-Control', 'no-store');
    next();
  });
  // Ahead of the shedding, so that a busy process is still watched and is not taken for a dead one.
  mountHealth(app, store.db);
  mountMetrics(app, parts, doorkeeper);
  if (options.role !== 'worker')
    app.use(shedAbove(config.MAX_REQUESTS_IN_FLIGHT), publicRoutes(parts, doorkeeper, options));
  app.all(['/healthz', '/readyz', '/metrics'], refuseMethod(['GET']));
  app.use(() => {
    throw new Refusal('not_found', 'There is no such route. The API is described at /docs.');
  });
  return app.use(doorkeeper.countFailures, answerWithProblem(log));
}

function publicRoutes(parts: Parts, doorkeeper: Doorkeeper, { role, sandboxUrl }: AppOptions): Router {
  // Without a worker in this process, every outcome is another process's commit.
  const outcomes = new Outcomes(parts.store, role === 'api' ? 40 : 500);
  const endpoints = allEndpoints(parts, outcomes);
  const router = Router();
  mountEndpoints(router, doorkeeper, endpoints);
  router.use(webhookRoutes(parts));
  router.use(docsRoutes(() => describeApi(endpoints, [...WEBHOOK_DOCS, ...HEALTH_DOCS, METRICS_DOCS])));
  router.use(pageRoutes(parts, outcomes, { sandboxUrl, doorkeeper }));
  return router;
}
