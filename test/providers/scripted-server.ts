import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export type Reply = (response: ServerResponse) => void;

/** Long enough that only a test about timeouts ever reaches it. */
export const PATIENT_MS = 20_000;

/** Gives the replies in order, for the answers that the sandbox never gives. It stops with the test. */
export async function scriptedServer(...replies: Reply[]) {
  const requests: { line: string; headers: IncomingHttpHeaders; body: string; port?: number }[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      const { method, url, headers, socket } = request;
      requests.push({ line: `${method} ${url}`, headers, body, port: socket.remotePort });
      (replies.shift() ?? json(501, {}))(response);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const stop = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(stop);
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests,
    form: (index: number) => Object.fromEntries(new URLSearchParams(requests[index]?.body)),
    stop,
  };
}

export function json(status: number, body: unknown, headers: Record<string, string> = {}): Reply {
  return (response) => {
    response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
  };
}

export const silence: Reply = () => undefined;

/** Never ends, and is never quiet for long enough to trip a socket's timeout. */
export const drip: Reply = (response) => {
  const timer = setInterval(() => response.write(' '), 10);
  response.on('close', () => {
    clearInterval(timer);
  });
};

export async function failureOf(call: Promise<unknown>): Promise<Error> {
  try {
    await call;
  } catch (error) {
    return error as Error;
  }
  throw new Error('The call succeeded');
}
