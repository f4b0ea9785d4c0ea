import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { Agent, request, type IncomingHttpHeaders, type IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';

export interface Reply<Body> {
  status: number;
  headers: IncomingHttpHeaders;
  /** Parsed if it is JSON, otherwise the text. */
  body: Body;
}

type Headers = Record<string, string>;

// Plain `http` costs a fraction of `fetch`, which matters where the load shares its cores with the service.
const agent = new Agent({ keepAlive: true, maxFreeSockets: 4096 });

/** Calls a local Holdfast as a user's program would, for the chaos run, the benchmarks and the tests. */
export class ApiClient {
  constructor(
    readonly url: string,
    readonly key: string,
  ) {}

  get<Body>(path: string): Promise<Reply<Body>> {
    return this.send('GET', path);
  }

  put<Body>(path: string, body: unknown): Promise<Reply<Body>> {
    return this.send('PUT', path, body);
  }

  /** Sends a fresh Idempotency-Key unless the headers have one. */
  post<Body>(path: string, body?: unknown, headers: Headers = {}): Promise<Reply<Body>> {
    return this.send('POST', path, body, { 'Idempotency-Key': randomUUID(), ...headers });
  }

  /** Posts a signed event, as an outside payment provider would. */
  postEvent<Body>(
    secret: string,
    event: unknown,
    messageId: string = randomUUID(),
    at = new Date(),
  ): Promise<Reply<Body>> {
    const body = JSON.stringify(event);
    return this.send('POST', '/webhooks/events', body, {
      'webhook-id': messageId,
      'webhook-timestamp': String(Math.floor(at.getTime() / 1000)),
      'webhook-signature': new Webhook(secret).sign(messageId, at, body),
    });
  }

  /** A string body goes as it is; any other as JSON. */
  async send<Body>(
    method: string,
    path: string,
    body?: unknown,
    headers: Headers = {},
  ): Promise<Reply<Body>> {
    const outgoing = request(this.url + path, {
      method,
      agent,
      headers: { Authorization: `Bearer ${this.key}`, 'Content-Type': 'application/json', ...headers },
    });
    // A connection that breaks after the answer has begun fails the read below.
    outgoing.on('error', () => undefined).end(typeof body === 'string' ? body : JSON.stringify(body));
    const [incoming] = (await once(outgoing, 'response')) as [IncomingMessage];
    const content = await text(incoming);
    const isJson = incoming.headers['content-type']?.includes('json') ?? false;
    return {
      status: incoming.statusCode ?? 0,
      headers: incoming.headers,
      body: (isJson ? JSON.parse(content) : content) as Body,
    };
  }
}
