import ms from 'ms';
import { z } from 'zod';
import { Email } from '../domain/input/fields.js';
import { StartupError } from './startup-error.js';

export type Environment = Record<string, string | undefined>;

const LONGEST_TIMER_MS = 2 ** 31 - 1;

function duration(fallback: string, maxMs = ms('365d')): z.ZodType<number> {
  return durationUpTo(maxMs).prefault(fallback);
}

function durationUpTo(maxMs: number): z.ZodType<number, string> {
  return z
    .string()
    .transform((text) => (/\d\s*[a-z]/i.test(text) ? ms(text as ms.StringValue) : NaN))
    .refine(
      (value) => value >= 1 && value <= maxMs,
      `must be a duration such as 500ms, 15m or 48h, up to ${ms(maxMs)}`,
    )
    .transform(Math.round);
}

function list(item: z.ZodType<string, string>): z.ZodType<string[], string> {
  return z
    .string()
    .transform((text) => text.split(/[\s,]+/).filter(Boolean))
    .pipe(z.array(item).min(1));
}

export const Port = z.coerce.number().int().min(0).max(65_535);
const WebUrl = z.url({
  protocol: /^https?$/,
  error: (issue) => (issue.input === undefined ? undefined : 'must be an http(s) URL'),
});
const BaseUrl = WebUrl.transform((url) => url.replace(/\/+$/, ''));
const SigningSecret = z
  .string()
  .regex(/^whsec_[A-Za-z0-9+/]{16,}={0,2}$/, 'must be "whsec_" and base64 of 24 or more random bytes');
const Flag = z.stringbool();
const Limit = z.coerce.number().int().min(1);
const ProxyAddress = z
  .union([z.ipv4(), z.ipv6(), z.cidrv4(), z.cidrv6(), z.enum(['loopback', 'linklocal', 'uniquelocal'])])
  .refine((subnet) => !subnet.endsWith('/0'), 'must not be every address');
// Never "true": trusting every hop lets a caller choose its own address.
const Proxies = z.union([z.string().regex(/^\d$/).transform(Number), list(ProxyAddress)], {
  error: 'must be the number of proxies in front of Holdfast, or their addresses',
});

export const DatabaseSettings = z.object({
  DATABASE_URL: z.string(),
  DATABASE_POOL_SIZE: z.coerce.number().int().min(2).max(500).default(10),
});

export const GatewaySettings = z.object({
  STRIPE_SECRET_KEY: z.string(),
  STRIPE_API_URL: BaseUrl.optional(),
  GATEWAY_TIMEOUT: duration('5s', ms('30s')),
});

export const LocalSettings = z.object({
  HOST: z.string().default('127.0.0.1'),
  PORT: Port.default(3000),
  SANDBOX_PORT: Port.default(3001),
  HOLDFAST_DATA_DIR: z.string().default('.holdfast'),
});

/** Every setting of the service, under its name in the environment. Durations are read into milliseconds. */
export const Config = z
  .object({
    ...LocalSettings.pick({ HOST: true, PORT: true }).shape,
    ...DatabaseSettings.shape,
    ...GatewaySettings.shape,
    PUBLIC_URL: BaseUrl.refine(
      (url) => /^https?:\/\/[^/?#]+$/i.test(url),
      'must have no path: the pages are served from the root',
    ),
    LOG_LEVEL: z
      .string()
      .toLowerCase()
      .pipe(z.enum(['debug', 'info', 'warn', 'error', 'silent']))
      .default('info'),
    HOLDFAST_ADMIN_KEY: z.string().optional(),

    TEMPORAL_ADDRESS: z.string(),
    TEMPORAL_NAMESPACE: z.string().default('default'),
    TEMPORAL_TASK_QUEUE: z.string().default('holdfast'),
    TEMPORAL_API_KEY: z.string().optional(),
    TEMPORAL_TLS: Flag.optional(),
    TEMPORAL_TLS_CLIENT_CERT_PATH: z.string().optional(),
    TEMPORAL_TLS_CLIENT_KEY_PATH: z.string().optional(),
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: z.string().optional(),
    TEMPORAL_TLS_SERVER_NAME: z.string().optional(),
    TEMPORAL_UI_URL: BaseUrl.optional(),

    // Lists, so that a secret can be rotated without a gap.
    STRIPE_WEBHOOK_SECRET: list(z.string()),
    EVENTS_WEBHOOK_SECRET: list(SigningSecret),
    TWILIO_ACCOUNT_SID: z.string(),
    TWILIO_AUTH_TOKEN: z.string(),
    TWILIO_FROM: z.string(),
    TWILIO_API_URL: BaseUrl.optional(),
    SMTP_URL: z.url({ protocol: /^smtps?$/ }),
    MAIL_FROM: z.string().optional(),
    ALERT_EMAIL: Email.optional(),
    OUTGOING_WEBHOOK_URLS: list(WebUrl).default([]),
    OUTGOING_WEBHOOK_SECRET: list(SigningSecret).default([]),

    PAYMENT_WAIT: duration('15m', ms('23h')),
    APPROVAL_WAIT: duration('48h'),
    BREAKER_OPEN_FOR: duration('30s'),
    SWEEP_EVERY: duration('15s', LONGEST_TIMER_MS),
    OVERDUE_AFTER: duration('5m'),
    ERASE_AFTER: durationUpTo(ms('100y'))
      .refine((keepForMs) => keepForMs >= ms('1d'), 'must be at least 1d ("m" means minutes)')
      .optional(),

    METRICS_TOKEN: z.string().min(16, 'must have at least 16 characters').optional(),
    TRUST_PROXY: Proxies.default(0),
    RATE_LIMIT_PER_KEY: Limit.default(600_000),
    RATE_LIMIT_FAILURES: Limit.default(600),
    RATE_LIMIT_PAGES: Limit.default(30_000),
    MAX_REQUESTS_IN_FLIGHT: Limit.default(8000),
    MAX_BACKLOG: Limit.default(10_000),
    MAX_BACKLOG_AGE: duration('5m'),
    MAX_WAIT_IN_LINE: duration('10s'),
  })
  .refine(
    (config) => config.OUTGOING_WEBHOOK_URLS.length === 0 || config.OUTGOING_WEBHOOK_SECRET.length > 0,
    {
      path: ['OUTGOING_WEBHOOK_SECRET'],
      message: 'is needed to sign what goes to OUTGOING_WEBHOOK_URLS',
    },
  );
export type Config = z.infer<typeof Config>;

/** Names every setting that is missing or wrong, and never repeats a value: it may be a secret. */
export function readSettings<Schema extends z.ZodType>(
  schema: Schema,
  environment: Environment,
): z.output<Schema> {
  const given = givenSettings(environment);
  const result = schema.safeParse(given);
  if (result.success) return result.data;

  const issues = result.error.issues.map(({ path, message }) => ({ name: String(path[0]), message }));
  const missing = issues.filter(({ name }) => !(name in given)).map(({ name }) => name);
  const wrong = issues.filter(({ name }) => name in given).map(({ name, message }) => `${name}: ${message}.`);
  throw new StartupError(
    [...(missing.length > 0 ? [`Missing settings: ${missing.join(', ')}.`] : []), ...wrong].join(' '),
  );
}

/** A blank setting counts as unset, as Compose and `.env` files leave many blank. */
export function givenSettings(environment: Environment): Record<string, string> {
  return Object.fromEntries(
    Object.entries(environment).flatMap(([name, value]) => (value?.trim() ? [[name, value.trim()]] : [])),
  );
}
