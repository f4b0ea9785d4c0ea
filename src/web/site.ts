import type { Request, RequestHandler } from 'express';
import type { z } from 'zod';
import type { Caller } from '../domain/access/keys.js';
import type { LotRequest } from '../domain/lots/save-lot.js';
import type { Outcomes } from '../domain/reservations/outcomes.js';
import type { Run } from '../domain/runs.js';
import type { Store } from '../domain/store.js';

/** What the pages stand on. */
export interface Site {
  store: Store;
  outcomes: Outcomes;
  /** The address that limits count a request against. */
  addressOf: (request: Request) => string;
  /** Refuses an address that asks for too many pages. */
  limitRate: RequestHandler;
  /** Finds a key's holder, under the API's limit on wrong guesses. */
  checkKey: (request: Request, key: string) => Promise<Caller | undefined>;
  /** The API's own schema, which knows what the gateway can charge. */
  LotRequest: z.ZodType<LotRequest>;
  sandbox: Sandbox | undefined;
  /** Where Temporal's UI shows a run, if there is one. */
  linkToRun: (run: Run) => string | undefined;
  /** Logs a bug or an outage. Returns the status that the API would answer with. */
  report: (error: unknown, requestId: string | undefined) => number;
}

export interface Sandbox {
  modes: readonly string[];
  client: {
    faults(): Promise<{ rates?: FaultRates }>;
    setFaults(plan: { rates?: FaultRates }): Promise<void>;
    books(): Promise<SandboxBooks>;
  };
}

export type FaultRates = Partial<Record<string, number>>;

export interface SandboxBooks {
  charges: { reservationId: string | null }[];
  refunds: unknown[];
  messages: { id: string; channel: string; to: string; body: string; subject?: string; sentAt: string }[];
}
