import { randomUUID } from 'node:crypto';
import type { RequestHandler } from 'express';
import type { Caller } from '../../domain/access/keys.js';
import type { Parts } from '../assemble.js';

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;
const PROBES: unknown[] = ['/healthz', '/readyz', '/metrics'];

/** One line and one measurement for each request. It names the route, never the URL, which may hold a plate, a phone or a private link. */
export function logRequests({ log, metrics }: Pick<Parts, 'log' | 'metrics'>): RequestHandler {
  return (request, response, next) => {
    const offered = request.get('X-Request-Id') ?? '';
    const requestId = /^[\w-]{8,64}$/.test(offered) ? offered : randomUUID();
    response.setHeader('X-Request-Id', requestId);

    const startedAt = performance.now();
    response.on('finish', () => {
      const route = (request.route as { path?: unknown } | undefined)?.path;
      if (PROBES.includes(route)) return;
      const { method } = request;
      const status = response.statusCode;
      const durationMs = performance.now() - startedAt;
      metrics.noteRequest({ method, route: typeof route === 'string' ? route : 'other', status }, durationMs);
      if (!log.isLevelEnabled('info')) return;
      const { caller, reservationId } = response.locals as { caller?: Caller; reservationId?: string };
      const [, subject, id] = /\/(reservations|tickets)\/([^/?]+)/.exec(request.originalUrl) ?? [];
      const subjectId = id && UUID.test(id) ? id : undefined;
      log.info(
        {
          requestId,
          method,
          route,
          status,
          durationMs: Math.round(durationMs),
          keyId: caller?.id,
          reservationId: subject === 'reservations' ? subjectId : reservationId,
          ticketId: subject === 'tickets' ? subjectId : undefined,
        },
        'Request',
      );
    });
    next();
  };
}
