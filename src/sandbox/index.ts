import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { hang, type Context } from './context.js';
import { answerControl } from './control.js';
import { Courier } from './courier.js';
import { Faults } from './faults.js';
import { json, readCall, type Answer, type Call } from './http.js';
import { Journal } from './journal.js';
import { createMailServer } from './messages/smtp.js';
import { answerTwilio } from './messages/twilio.js';
import { Store } from './store.js';
import { answerStripe } from './stripe/api.js';
import { answerPayer } from './stripe/pages.js';
import { Timers } from './timers.js';
import type { WebhookTarget } from './types.js';

export * from './types.js';

export interface SandboxOptions {
  host?: string;
  /** 0 takes any free port. */
  port: number;
  smtpPort?: number;
  dataDir: string;
  /** Where a payer's browser reaches the sandbox, if not at its own address. */
  publicUrl?: string;
  stripeWebhook?: WebhookTarget;
  twilioAuthToken: string;
  /** How long a `SLOW` call takes. */
  slowMs?: number;
  /** How long a timed-out call stays open if its caller does not give up. */
  hangMs?: number;
  /** How long a `WEBHOOK_LATE` event is held back. */
  lateMs?: number;
  /** Dates the records and signatures, and ages keys and checkouts. Waits run on real time. */
  now?: () => Date;
}

export interface Sandbox {
  url: string;
  smtpUrl: string;
  close(): Promise<void>;
}

/** Starts a local Stripe, Twilio and mail server that fail on request and keep their own books. */
export async function startSandbox(options: SandboxOptions): Promise<Sandbox> {
  const { host = '127.0.0.1', now = (): Date => new Date(), stripeWebhook } = options;
  const journal = new Journal(options.dataDir);
  const store = new Store(journal);
  const timers = new Timers();
  const context: Context = {
    store,
    timers,
    now,
    faults: new Faults(store),
    courier: new Courier(journal, timers, now, stripeWebhook && [stripeWebhook]),
    publicUrl: () => options.publicUrl?.replace(/\/$/, '') ?? urlOf('http', web.address()),
    twilioAuthToken: options.twilioAuthToken,
    slowMs: options.slowMs ?? 6000,
    hangMs: options.hangMs ?? 120_000,
    lateMs: options.lateMs ?? 10_000,
    inFlight: 0,
    keysInUse: new Set(),
  };

  // Idle connections stay open, so that the only resets a caller sees are those in the fault plan.
  const web: Server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    serve(context, journal, request, response).catch((failure: unknown) => {
      response.writeHead(500).end(JSON.stringify({ error: { type: 'api_error', message: String(failure) } }));
    });
  });
  const mail = createMailServer(context, journal);

  let closing: Promise<void> | undefined;
  async function stop(): Promise<void> {
    timers.stop();
    context.courier.stop();
    const webClosed = new Promise((resolve) => web.close(resolve));
    web.closeAllConnections();
    await Promise.all([webClosed, mail.close()]);
    journal.close();
  }

  try {
    await once(web.listen({ host, port: options.port, backlog: 4096 }), 'listening');
    await once(mail.listener.listen({ host, port: options.smtpPort ?? 0 }), 'listening');
  } catch (failure) {
    await stop();
    throw failure;
  }
  return {
    url: urlOf('http', web.address()),
    smtpUrl: urlOf('smtp', mail.listener.address()),
    close: () => (closing ??= stop()),
  };
}

async function serve(
  context: Context,
  journal: Journal,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const call = await readCall(request);
  const answer = call
    ? await route(context, call)
    : json(413, { error: { message: 'The body is too large.' } });
  journal.flush();
  if (answer === 'hang') {
    hang(context, request.socket);
    return;
  }
  response.writeHead(answer.status, {
    'content-type': 'application/json',
    'content-length': Buffer.byteLength(answer.body),
    ...answer.headers,
  });
  response.end(answer.body);
}

function route(context: Context, call: Call): Answer | Promise<Answer> {
  if (call.path.startsWith('/v1/')) return answerStripe(context, call);
  if (call.path.startsWith('/2010-04-01/')) return answerTwilio(context, call);
  if (call.path.startsWith('/pay/')) return answerPayer(context, call);
  return answerControl(context, call);
}

function urlOf(scheme: string, listening: AddressInfo | string | null): string {
  const { address, port } = listening as AddressInfo;
  if (address === '0.0.0.0' || address === '::') return `${scheme}://127.0.0.1:${port}`;
  return `${scheme}://${address.includes(':') ? `[${address}]` : address}:${port}`;
}
