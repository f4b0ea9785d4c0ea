import { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import type { Dependencies } from '../../activities/dependencies.js';
import { createDeliver, type Carriers } from '../../activities/outbox/deliveries.js';
import { OutboxRelay } from '../../activities/outbox/relay.js';
import { CircuitBreaker } from '../../activities/resilience/circuit-breaker.js';
import { RetryBudget } from '../../activities/resilience/retry-budget.js';
import type { Random } from '../../activities/resilience/retry-policy.js';
import { SECOND_MS, type Clock } from '../domain/clock.js';
import type { Database } from '../domain/db/schema.js';
import { Backlog } from '../domain/reservations/backlog.js';
import { BookingLine } from '../domain/reservations/booking-line.js';
import type { Store } from '../domain/store.js';
import { SmtpMailer } from '../providers/smtp.js';
import { WebhookSender } from '../providers/standard-webhooks.js';
import { StripeGateway } from '../providers/stripe/gateway.js';
import { TwilioSms } from '../providers/twilio.js';
import type { Config } from './config.js';
import { createMetrics, type Metrics } from './metrics.js';
import { Engine } from './temporal/engine.js';

/** The service's parts, wired together and not yet running. */
export interface Parts extends Dependencies {
  config: Config;
  log: Logger;
  metrics: Metrics;
  budget: RetryBudget;
  engine: Engine;
  carriers: Carriers;
  relay: OutboxRelay;
}

export interface Foundations {
  db: Database;
  log: Logger;
  clock: Clock;
  random: Random;
}

/** Mail servers and webhook endpoints are slower than APIs, and no caller waits for them. */
const MESSAGE_TIMEOUT_FACTOR = 2;

export function assemble(config: Config, { db, log, clock, random }: Foundations): Parts {
  const timeoutMs = config.GATEWAY_TIMEOUT;
  const settings = {
    publicUrl: config.PUBLIC_URL,
    paymentWaitMs: config.PAYMENT_WAIT,
    approvalWaitMs: config.APPROVAL_WAIT,
    alertEmail: config.ALERT_EMAIL,
    webhookUrls: config.OUTGOING_WEBHOOK_URLS,
  };
  const backlog = new Backlog(db, clock, { maxLength: config.MAX_BACKLOG, maxAgeMs: config.MAX_BACKLOG_AGE });
  const bookingLine = new BookingLine(config.DATABASE_POOL_SIZE, config.MAX_WAIT_IN_LINE);
  const store: Store = { db, clock, settings, backlog, bookingLine, commits: new EventEmitter() };
  const metrics = createMetrics(store);
  const dependencies = {
    store,
    random,
    gateway: new StripeGateway({
      secretKey: config.STRIPE_SECRET_KEY,
      apiUrl: config.STRIPE_API_URL,
      timeoutMs,
    }),
    budget: new MeteredBudget(clock, metrics),
    breaker: new CircuitBreaker(
      store,
      { failureThreshold: 5, openForMs: config.BREAKER_OPEN_FOR, trialForMs: 3 * timeoutMs + SECOND_MS },
      ({ state }) => log.warn({ breaker: state }, "The gateway's circuit breaker changed state"),
    ),
    // A backlog returns spread over as long as the breaker stays open.
    patience: { baseMs: SECOND_MS, capMs: Math.max(config.BREAKER_OPEN_FOR, 2 * SECOND_MS) },
  };
  const engine = new Engine(config);
  const carriers = { engine, ...createMessengers(config) };
  const deliver = createDeliver(dependencies, carriers);
  const leaseMs = MESSAGE_TIMEOUT_FACTOR * timeoutMs + 5 * SECOND_MS;
  const relay = new OutboxRelay({ store, deliver, random, log, leaseMs });
  return { ...dependencies, config, log, metrics, engine, carriers, relay };
}

class MeteredBudget extends RetryBudget {
  constructor(
    clock: Clock,
    private readonly metrics: Metrics,
  ) {
    super(clock);
  }

  override trySpend(): boolean {
    const isAllowed = super.trySpend();
    this.metrics.noteRetry(isAllowed);
    return isAllowed;
  }
}

function createMessengers(config: Config): Omit<Carriers, 'engine'> {
  const timeoutMs = MESSAGE_TIMEOUT_FACTOR * config.GATEWAY_TIMEOUT;
  const from =
    config.MAIL_FROM ??
    `Holdfast <holdfast@${new URL(config.PUBLIC_URL).hostname.replace(/^[\d.]+$|^\[.*/, 'localhost')}>`;
  return {
    sms: new TwilioSms({
      accountSid: config.TWILIO_ACCOUNT_SID,
      authToken: config.TWILIO_AUTH_TOKEN,
      from: config.TWILIO_FROM,
      apiUrl: config.TWILIO_API_URL,
      timeoutMs: config.GATEWAY_TIMEOUT,
      // The fragment asks Twilio to retry a report that we failed to take.
      statusCallbackUrl: `${config.PUBLIC_URL}/webhooks/twilio#rc=3&rp=all`,
    }),
    mailer: new SmtpMailer({ url: config.SMTP_URL, from, timeoutMs }),
    webhooks: new WebhookSender({ secrets: config.OUTGOING_WEBHOOK_SECRET, timeoutMs }),
  };
}
