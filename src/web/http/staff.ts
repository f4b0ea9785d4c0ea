import { timingSafeEqual } from 'node:crypto';
import type { Caller } from '../../domain/access/keys.js';
import { demand, type Permission } from '../../domain/access/roles.js';
import { endSession, findSessionCaller, SESSION_MS, startSession } from '../../domain/access/sessions.js';
import { sha256 } from '../../domain/ids.js';
import type { Requester } from '../../domain/input/idempotency.js';
import { Refusal } from '../../domain/refusal.js';
import { clearCookie, readCookie, setCookie } from './cookies.js';
import { idempotencyKeyOf } from './form-values.js';
import { withQuery, type Answer, type Page, type Staff, type Visit } from './visit.js';

export const SIGN_IN_PATH = '/console/sign-in';

export interface StaffVisit extends Visit {
  staff: Staff;
}

export interface StaffPage {
  path: string;
  /** To see the page. Null admits everyone who is signed in. */
  permission: Permission | null;
  view: (visit: StaffVisit) => Promise<Answer> | Answer;
  actions?: Record<string, StaffAction>;
  hasLargeForm?: boolean;
}

export interface StaffAction {
  permission: Permission | null;
  run: (visit: StaffVisit) => Promise<Answer>;
}

/** Puts a page behind the session, its permissions and the form token. */
export function forStaff({ path, permission, view, actions, hasLargeForm = false }: StaffPage): Page {
  const guarded =
    (needed: Permission | null, handle: StaffPage['view']) =>
    async ({ staff, ...visit }: Visit): Promise<Answer> => {
      if (!staff) throw new Error('A staff page was reached without a session');
      if (needed) demand(staff.role, needed);
      return handle({ ...visit, staff });
    };
  return {
    path,
    takesLargeForm: async (visit) => hasLargeForm && (await findSession(visit)) !== undefined,
    admit: admitStaff,
    view: guarded(permission, view),
    actions:
      actions &&
      Object.fromEntries(
        Object.entries(actions).map(([intent, action]) => [intent, guarded(action.permission, action.run)]),
      ),
  };
}

async function admitStaff(visit: Visit): Promise<Answer | undefined> {
  const { request, response, body } = visit;
  const session = await findSession(visit);
  if (!session) return withQuery(SIGN_IN_PATH, { next: request.originalUrl });

  const { token, caller } = session;
  const formToken = sha256(`form token for ${token}`);
  visit.staff = { ...caller, formToken };
  response.locals.caller = caller;
  if (request.method === 'POST' && !isSameSecret(body.formToken ?? '', formToken)) {
    throw new Refusal('forbidden', 'This form is from an earlier session. Reload the page and try again.');
  }
  return undefined;
}

export async function signIn(visit: Visit, caller: Caller): Promise<void> {
  await endCurrentSession(visit);
  const token = await startSession(visit.store, caller);
  setCookie(visit, 'session', token, SESSION_MS);
}

export async function signOut(visit: Visit): Promise<void> {
  await endCurrentSession(visit);
  clearCookie(visit, 'session');
}

async function endCurrentSession(visit: Visit): Promise<void> {
  const token = readCookie(visit, 'session');
  if (token) await endSession(visit.store, token);
}

async function findSession(visit: Visit): Promise<{ token: string; caller: Caller } | undefined> {
  const token = readCookie(visit, 'session');
  const caller = token && (await findSessionCaller(visit.store, token));
  return caller ? { token, caller } : undefined;
}

function isSameSecret(given: string, expected: string): boolean {
  return timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(expected)));
}

export function requesterOf({ staff: { id, name }, body }: StaffVisit): Requester {
  return { id, name, idempotencyKey: idempotencyKeyOf(body) };
}
