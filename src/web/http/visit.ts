import type { Request, Response } from 'express';
import { createContext, type VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { Caller } from '../../domain/access/keys.js';
import type { Refusal } from '../../domain/refusal.js';
import type { Site } from '../site.js';

export type Fields = Partial<Record<string, string>>;

/** One request for a page. */
export interface Visit extends Site {
  request: Request;
  response: Response;
  now: Date;
  /** The path's one parameter. */
  id: string;
  query: Fields;
  /** The posted form. Blank fields are left out. */
  body: Fields;
  /** Why the posted form was refused, while its page is shown again. */
  refusal?: Refusal;
  staff?: Staff;
}

export interface Staff extends Caller {
  formToken: string;
}

/** What to show, or the path to go to. */
export type Answer = VNode | string;

export interface Page {
  path: string;
  /** Asked before a posted form is read. */
  takesLargeForm?: (visit: Visit) => Promise<boolean>;
  /** Runs first, for the view and the actions alike. An answer ends the visit. */
  admit?: (visit: Visit) => Promise<Answer | undefined>;
  /** Only reads. */
  view: (visit: Visit) => Promise<Answer> | Answer;
  /** By the posted `intent`. After a refusal the view is shown again, with what was typed. */
  actions?: Record<string, (visit: Visit) => Promise<Answer>>;
}

export const VisitContext = createContext<Visit | undefined>(undefined);

export function useVisit(): Visit {
  const visit = useContext(VisitContext);
  if (!visit) throw new Error('A component was rendered outside a page');
  return visit;
}

export function withQuery(path: string, query: Fields): string {
  const given = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return given.length > 0 ? `${path}?${new URLSearchParams(given).toString()}` : path;
}
