import type Stripe from 'stripe';
import { timedOut } from '../calls.js';
import { answerTo } from './answers.js';

const PAGE_SIZE = 100;

export interface PageQuery {
  since: Date;
  after?: string | undefined;
}

export interface Page<T> {
  items: T[];
  next: string | null;
}

export async function everyPage<T extends { id: string }>(
  fetchPage: (page: Stripe.PaginationParams) => Promise<Stripe.Response<Stripe.ApiList<T>>>,
  isLate: () => boolean,
): Promise<T[]> {
  const items: T[] = [];
  let after: string | null = null;
  do {
    if (isLate()) throw timedOut('Stripe');
    const list: Stripe.ApiList<T> = await answerTo(fetchPage(pageParams(after)));
    items.push(...list.data);
    after = cursorAfter(list);
  } while (after);
  return items;
}

export function auditParams({
  since,
  after,
}: PageQuery): Stripe.PaginationParams & { created: { gte: number } } {
  return { created: { gte: Math.floor(since.getTime() / 1000) }, ...pageParams(after) };
}

function pageParams(after: string | null | undefined): Stripe.PaginationParams {
  return { limit: PAGE_SIZE, ...(after ? { starting_after: after } : {}) };
}

export function cursorAfter(list: Stripe.ApiList<{ id: string }>): string | null {
  return list.has_more ? (list.data.at(-1)?.id ?? null) : null;
}
