import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { MAX_PAGE_SIZE, type Page } from '../../domain/page.js';
import { ApiClient, type Reply } from '../local/api-client.js';
import { PATIENCE_MS } from './pacing.js';

const BASE_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 60_000;
const MOST_TRIES = 50;

/** The fields of a problem document that callers act on. */
export interface Problem {
  code?: string;
  reservationId?: string;
}

/** A stubborn caller's line to the API processes: it repeats a request until the answer is definite. */
export class Line {
  /** Requests that were repeated, because a process or the database was away. */
  repeats = 0;
  /** Answers of 500. An outage is a 503, so each of these is a bug. */
  internalErrors = 0;
  #turn = 0;
  #lastAnswerAt = 0;
  readonly #closing = new AbortController();

  constructor(
    public urls: string[],
    private readonly adminKey: string,
  ) {
    setMaxListeners(0, this.#closing.signal);
  }

  /** Throws on an answer whose status is not among those `expected`. */
  async ask<Body>(
    expected: number[],
    request: (api: ApiClient) => Promise<Reply<Body & Problem>>,
    key = this.adminKey,
  ): Promise<Reply<Body & Problem>> {
    const reply = await this.#persist(request, key);
    if (expected.includes(reply.status)) return reply;
    throw new Error(`The API answered ${reply.status}: ${JSON.stringify(reply.body)}`);
  }

  async #persist<Body>(
    request: (api: ApiClient) => Promise<Reply<Body & Problem>>,
    key: string,
  ): Promise<Reply<Body & Problem>> {
    const askedAt = performance.now();
    for (let attempt = 1; !this.#closing.signal.aborted; attempt++) {
      const api = new ApiClient(this.urls[this.#turn++ % this.urls.length] ?? '', key);
      const answer = await request(api).catch(() => undefined);
      if (answer && (answer.status < 500 || answer.body.code === 'gateway_unavailable')) {
        this.#lastAnswerAt = performance.now();
        return answer;
      }
      // While others are being answered, the service is only slow.
      const isSilent = performance.now() > Math.max(askedAt, this.#lastAnswerAt) + PATIENCE_MS;
      if (isSilent || attempt === MOST_TRIES) {
        throw new Error(`Gave up on the API: ${JSON.stringify(answer?.body ?? 'no answer')}`);
      }
      if (answer?.status === 500) this.internalErrors++;
      this.repeats++;
      // A wait that timed out means a queue, and coming straight back would only keep it full.
      const capMs = Math.min(LONGEST_PAUSE_MS, performance.now() - askedAt + BASE_PAUSE_MS);
      await sleep(BASE_PAUSE_MS + Math.random() * capMs, undefined, { signal: this.#closing.signal });
    }
    throw new Error('The run is over.');
  }

  async get<Body>(path: string): Promise<Body> {
    return (await this.ask<Body>([200], (api) => api.get(path))).body;
  }

  async put(path: string, body: object): Promise<void> {
    await this.ask<Problem>([200, 201], (api) => api.put(path, body));
  }

  async list<Item>(path: string): Promise<Item[]> {
    const items: Item[] = [];
    for (let from = ''; ;) {
      const { data, nextCursor } = await this.get<Page<Item>>(`${path}?limit=${MAX_PAGE_SIZE}${from}`);
      items.push(...data);
      if (!nextCursor) return items;
      from = `&cursor=${nextCursor}`;
    }
  }

  /** Ends the requests that are still being repeated. */
  close(): void {
    this.#closing.abort();
  }
}
