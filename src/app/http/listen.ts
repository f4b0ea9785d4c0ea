import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { SECOND_MS } from '../../domain/clock.js';
import { assertPortFree, LOOPBACK } from '../local/ports.js';

export interface Listening {
  url: string;
  /** Answers the requests under way, then closes. */
  close: () => Promise<void>;
}

const DRAIN_FOR_MS = 15 * SECOND_MS;

export async function listen(
  app: RequestListener,
  { HOST, PORT }: { HOST: string; PORT: number },
): Promise<Listening> {
  await assertPortFree(HOST, PORT, 'PORT');
  // Idle connections outlive a load balancer's usual minute, so that it never reuses one that we are closing.
  const server = createServer({ keepAliveTimeout: 65 * SECOND_MS, requestTimeout: 30 * SECOND_MS }, app);
  await once(server.listen({ host: HOST, port: PORT, backlog: 4096 }), 'listening');
  return {
    url: httpUrl(HOST, (server.address() as AddressInfo).port),
    close: async () => {
      server.prependListener('request', (_request, response) => response.setHeader('Connection', 'close'));
      const idle = setInterval(() => server.closeIdleConnections(), 50);
      const deadline = setTimeout(() => server.closeAllConnections(), DRAIN_FOR_MS);
      await once(server.close(), 'close');
      clearInterval(idle);
      clearTimeout(deadline);
    },
  };
}

/** Where this machine reaches a server that listens on the address. */
export function httpUrl(host: string, port: number): string {
  const reachable = host === '0.0.0.0' || host === '::' ? LOOPBACK : host;
  return `http://${reachable.includes(':') ? `[${reachable}]` : reachable}:${port}`;
}
