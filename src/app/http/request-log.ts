import { randomUUID } from 'node:crypto';
import type { RequestHandler } from 'express';
import type { Logger } from 'pino';
import type { Caller } from '../../domain/access/keys.js';

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i;

/** One line for each request. It names the route, never the URL, which may hold a plate, a phone or a private link. */
export function logRequests(log: Logger): RequestHandler {
  return (request, response, next) => {
    const offered = request.get('X-Request-Id') ?? '';
    const requestId = /^[\w-]{8,64}$/.test(offered) ? offered : randomUUID();
    response.setHeader('X-Request-Id', requestId);
    if (!log.isLevelEnabled('info')) return next();

    const startedAt = performance.now();
    response.on('finish', () => {
      const route = (request.route as { path?: unknown } | undefined)?.path;
      if (route === '/healthz' || route === '/readyz') return;
      const { caller, reservationId } = response.locals as { caller?: Caller; reservationId?: string };
      const [, subject, id] = /\/(reservations|tickets)\/([^/?]+)/.exec(request.originalUrl) ?? [];
      const subjectId = id && UUID.test(id) ? id : undefined;
      log.info(
        {
          requestId,
          method: request.method,
          route,
          status: response.statusCode,
          durationMs: Math.round(performance.now() - startedAt),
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
