import type { ErrorRequestHandler, Request, RequestHandler } from 'express';
import { ipKeyGenerator, MemoryStore, type ClientRateLimitInfo, type Options } from 'express-rate-limit';
import { findCaller, type Caller } from '../../domain/access/keys.js';
import { demand, type Permission } from '../../domain/access/roles.js';
import { MINUTE_MS, SECOND_MS } from '../../domain/clock.js';
import type { Database } from '../../domain/db/schema.js';
import { sha256 } from '../../domain/ids.js';
import { Refusal } from '../../domain/refusal.js';
import type { Config } from '../config.js';

type RateLimits = Pick<Config, 'RATE_LIMIT_PER_KEY' | 'RATE_LIMIT_FAILURES' | 'RATE_LIMIT_PAGES'>;

/**
 * Checks keys, and limits requests by key and failures and pages by address, for a minute at a time.
 * A stranger's failures never shut out a key that is in use, or a good signature, from the same address.
 */
export class Doorkeeper {
  readonly #requests = perMinute();
  readonly #failures = perMinute();
  readonly #pages = perMinute();
  readonly #hashesOfKeysInUse = new Set<string>();

  constructor(
    private readonly db: Database,
    private readonly limits: RateLimits,
  ) {}

  require(permission: Permission): RequestHandler {
    return async (request, response, next) => {
      const caller = await this.#identify(request, bearerOf(request));
      if (!caller)
        throw new Refusal('unauthenticated', 'Send a valid API key as "Authorization: Bearer <key>".');
      response.locals.caller = caller;

      const requests = await this.#requests.increment(caller.id);
      if (requests.totalHits > this.limits.RATE_LIMIT_PER_KEY)
        throw tooMany('requests with this key', requests);
      demand(caller.role, permission);
      next();
    };
  }

  /** For the console's sign-in, whose wrong guesses count with the API's. */
  async checkTypedKey(request: Request, key: string): Promise<Caller | undefined> {
    const caller = await this.#identify(request, key);
    if (!caller) await this.#failures.increment(addressOf(request));
    return caller;
  }

  async #identify(request: Request, key: string): Promise<Caller | undefined> {
    const hash = sha256(key);
    // An address that keeps failing gets no more guesses, and costs no more queries.
    if (!this.#hashesOfKeysInUse.has(hash)) {
      const failures = await this.#failures.get(addressOf(request));
      if (failures && failures.totalHits >= this.limits.RATE_LIMIT_FAILURES && msLeft(failures) > 0)
        throw tooMany('failed requests from this address', failures);
    }
    const caller = key ? await findCaller(this.db, key) : undefined;
    if (caller) this.#hashesOfKeysInUse.add(hash);
    else this.#hashesOfKeysInUse.delete(hash);
    return caller;
  }

  readonly limitPages: RequestHandler = async (request, _response, next) => {
    const pages = await this.#pages.increment(addressOf(request));
    if (pages.totalHits > this.limits.RATE_LIMIT_PAGES) throw tooMany('requests from your network', pages);
    next();
  };

  readonly countFailures: ErrorRequestHandler = async (error: unknown, request, _response, _next) => {
    if (!(error instanceof Refusal) || !['unauthenticated', 'bad_signature'].includes(error.code))
      throw error;
    const failures = await this.#failures.increment(addressOf(request));
    throw failures.totalHits > this.limits.RATE_LIMIT_FAILURES
      ? tooMany('failed requests from this address', failures)
      : error;
  };
}

export function bearerOf(request: Request): string {
  return /^Bearer\s+(.+)$/i.exec(request.get('Authorization') ?? '')?.[1] ?? '';
}

/** An IPv6 caller has a whole subnet to choose from, so the subnet is what counts. */
export function addressOf(request: Request): string {
  return ipKeyGenerator(request.ip ?? '');
}

function perMinute(): MemoryStore {
  const store = new MemoryStore();
  store.init({ windowMs: MINUTE_MS } as Options);
  return store;
}

function msLeft({ resetTime }: ClientRateLimitInfo): number {
  return Number(resetTime) - Date.now();
}

function tooMany(what: string, count: ClientRateLimitInfo): Refusal {
  const retryAfterSeconds = Math.max(1, Math.ceil(msLeft(count) / SECOND_MS));
  return new Refusal('rate_limited', `Too many ${what}. Wait ${retryAfterSeconds} s.`, { retryAfterSeconds });
}
