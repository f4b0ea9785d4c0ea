import { MAX_PAGE_SIZE, type Page } from '../../domain/page.js';
import { ApiClient, type Reply } from '../local/api-client.js';
import { until } from './pacing.js';

/** The fields of a problem document that callers act on. */
export interface Problem {
  code?: string;
  reservationId?: string;
}

/** A stubborn caller's line to the API processes: it repeats a request until the answer is definite. */
export class Line {
  /** Requests that were repeated, because a process or the database was away. */
  repeats = 0;
  #turn = 0;
  #isClosed = false;

  constructor(
    public urls: string[],
    private readonly adminKey: string,
  ) {}

  /** Throws on an answer whose status is not among those `expected`. */
  async ask<Body>(
    expected: number[],
    request: (api: ApiClient) => Promise<Reply<Body & Problem>>,
    key = this.adminKey,
  ): Promise<Reply<Body & Problem>> {
    const reply = await until('an answer from the API', async () => {
      if (this.#isClosed) throw new Error('The run is over.');
      const api = new ApiClient(this.urls[this.#turn++ % this.urls.length] ?? '', key);
      const answer = await request(api).catch(() => undefined);
      if (answer && (answer.status < 500 || answer.body.code === 'gateway_unavailable')) return answer;
      this.repeats++;
      return undefined;
    });
    if (expected.includes(reply.status)) return reply;
    throw new Error(`The API answered ${reply.status}: ${JSON.stringify(reply.body)}`);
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
    this.#isClosed = true;
  }
}
