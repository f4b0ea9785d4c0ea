import { timingSafeEqual } from 'node:crypto';
import { parse } from 'cookie';
import type { CookieOptions } from 'express';
import type { Caller } from '../../domain/access/keys.js';
import { demand, type Permission } from '../../domain/access/roles.js';
import { endSession, findSessionCaller, SESSION_MS, startSession } from '../../domain/access/sessions.js';
import { sha256 } from '../../domain/ids.js';
import type { Requester } from '../../domain/input/idempotency.js';
import { Refusal } from '../../domain/refusal.js';
import { idempotencyKeyOf } from './form-values.js';
import { withQuery, type Answer, type Page, type Staff, type Visit } from './visit.js';

export const SIGN_IN_PATH = '/console/sign-in';
const COOKIE = 'holdfast_session';

export interface StaffVisit extends Visit {
  staff: Staff;
}

export interface StaffPage {
  path: string;
  /** To see the page. Null admits everyone who is signed in. */
  permission: Permission | null;
  view: (visit: StaffVisit) => Promise<Answer> | Answer;
  actions?: Record<string, StaffAction>;
}

export interface StaffAction {
  permission: Permission | null;
  run: (visit: StaffVisit) => Promise<Answer>;
}

/** Puts a page behind the session, its permissions and the form token. */
export function forStaff({ path, permission, view, actions }: StaffPage): Page {
  const guarded =
    (needed: Permission | null, handle: StaffPage['view']) =>
    async ({ staff, ...visit }: Visit): Promise<Answer> => {
      if (!staff) throw new Error('A staff page was reached without a session');
      if (needed) demand(staff.role, needed);
      return handle({ ...visit, staff });
    };
  return {
    path,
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
  const { request, response, store, body } = visit;
  const token = sessionToken(visit);
  const caller = token && (await findSessionCaller(store, token));
  if (!caller) return withQuery(SIGN_IN_PATH, { next: request.originalUrl });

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
  visit.response.cookie(COOKIE, token, { ...cookieOptions(visit), maxAge: SESSION_MS });
}

export async function signOut(visit: Visit): Promise<void> {
  await endCurrentSession(visit);
  visit.response.clearCookie(COOKIE, cookieOptions(visit));
}

async function endCurrentSession(visit: Visit): Promise<void> {
  const token = sessionToken(visit);
  if (token) await endSession(visit.store, token);
}

function sessionToken({ request }: Visit): string | undefined {
  return parse(request.get('Cookie') ?? '')[COOKIE];
}

/** Lax, not Strict, so that a link in a mail arrives signed in. No GET changes anything. */
function cookieOptions({ store }: Visit): CookieOptions {
  const secure = store.settings.publicUrl.startsWith('https:');
  return { httpOnly: true, sameSite: 'lax', secure, path: '/console' };
}

function isSameSecret(given: string, expected: string): boolean {
  return timingSafeEqual(Buffer.from(sha256(given)), Buffer.from(sha256(expected)));
}

export function requesterOf({ staff: { id, name }, body }: StaffVisit): Requester {
  return { id, name, idempotencyKey: idempotencyKeyOf(body) };
}
