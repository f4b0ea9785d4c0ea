import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { z } from 'zod';

const MAX_BODY_BYTES = 1024 * 1024;

export interface Call {
  method: string;
  path: string;
  query: string;
  headers: IncomingHttpHeaders;
  body: string;
}

export interface Reply {
  status: number;
  body: string;
  headers?: Record<string, string>;
}

/** `hang` leaves the caller without a reply. */
export type Answer = Reply | 'hang';

/** Handlers by `METHOD /path`, where one segment of the path may be `:id`. */
export class Routes<Handler> {
  private readonly routes: [pattern: RegExp, handler: Handler][];

  constructor(handlers: Record<string, Handler>) {
    this.routes = Object.entries(handlers).map(([route, handler]) => [
      new RegExp(`^${route.replaceAll('.', '\\.').replace(':id', '(\\w+)')}$`),
      handler,
    ]);
  }

  find(call: Call): { handler: Handler; id: string } | undefined {
    const requested = `${call.method} ${call.path}`;
    for (const [pattern, handler] of this.routes) {
      const match = pattern.exec(requested);
      if (match) return { handler, id: match[1] ?? '' };
    }
    return undefined;
  }
}

export function json(status: number, body: unknown, headers?: Record<string, string>): Reply {
  return { status, body: JSON.stringify(body), headers };
}

export const HttpUrl = z.url({ protocol: /^https?$/ });

/** Gives nothing for a body that is too large. */
export function readCall(request: IncomingMessage): Promise<Call | undefined> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    request.on('error', reject);
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size <= MAX_BODY_BYTES) chunks.push(chunk);
    });
    request.on('end', () => {
      const { method = '', url = '', headers } = request;
      const [path = '', ...query] = url.split('?');
      const body = Buffer.concat(chunks).toString();
      resolve(size > MAX_BODY_BYTES ? undefined : { method, path, query: query.join('?'), headers, body });
    });
  });
}

/** The user and password of a Basic header. */
export function basicCredentials(call: Call): string[] {
  const encoded = /^Basic (.+)$/.exec(call.headers.authorization ?? '')?.[1] ?? '';
  return Buffer.from(encoded, 'base64').toString().split(':');
}
