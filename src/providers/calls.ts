import { createHash } from 'node:crypto';
import { ProviderOutage } from './failures.js';

/**
 * Bounds a whole call. The SDKs' own timeouts measure silence on one socket, so they miss a queue, a
 * dripping answer and a call made of several requests. `work` asks `isLate` before starting anything more.
 */
export function withDeadline<T>(
  provider: string,
  timeoutMs: number,
  work: (isLate: () => boolean) => Promise<T>,
): Promise<T> {
  let late = false;
  let timer: NodeJS.Timeout;
  const deadline = new Promise<never>((_resolve, reject) => {
    timer = setTimeout(() => {
      late = true;
      reject(timedOut(provider));
    }, timeoutMs);
  });
  return Promise.race([work(() => late), deadline]).finally(() => {
    clearTimeout(timer);
  });
}

export function timedOut(provider: string): ProviderOutage {
  return new ProviderOutage('timeout', `${provider} did not answer in time`);
}

/** For a call that got no readable answer. Only the error's code is kept: its text may name a recipient. */
export function noAnswer(provider: string, error: unknown): ProviderOutage {
  const code = safeCode(fieldOf(error, 'code'));
  if (code === 'ETIMEDOUT') return timedOut(provider);
  return new ProviderOutage('unavailable', `${provider} gave no usable answer${code ? ` (${code})` : ''}`);
}

export function fieldOf(value: unknown, name: string): unknown {
  return typeof value === 'object' && value !== null ? Reflect.get(value, name) : undefined;
}

/** The value, if it looks like an error code and so may be logged. */
export function safeCode(value: unknown): string | undefined {
  return typeof value === 'string' && /^[a-z][\w[\]]{0,79}$/i.test(value) ? value : undefined;
}

/** Reads a `Retry-After` header, which holds either seconds or a date. */
export function retryAfterMs(header: string | null | undefined): number | undefined {
  if (!header) return undefined;
  if (/^\d+(\.\d+)?$/.test(header)) return Math.ceil(Number(header) * 1000);
  const at = Date.parse(header);
  return Number.isNaN(at) ? undefined : Math.max(0, at - Date.now());
}

/** A stable stand-in for an id, in characters that every protocol allows. */
export function fingerprint(id: string | Buffer, length = 32): string {
  return createHash('sha256').update(id).digest('hex').slice(0, length);
}
