import { parse } from 'cookie';
import type { CookieOptions } from 'express';
import type { Visit } from './visit.js';

type Cookie = 'session' | 'gate';

export function readCookie(visit: Visit, cookie: Cookie): string | undefined {
  return parse(visit.request.get('Cookie') ?? '')[nameOf(visit, cookie)];
}

export function setCookie(visit: Visit, cookie: Cookie, value: string, lastsMs: number): void {
  visit.response.cookie(nameOf(visit, cookie), value, { ...optionsOf(visit), maxAge: lastsMs });
}

export function clearCookie(visit: Visit, cookie: Cookie): void {
  visit.response.clearCookie(nameOf(visit, cookie), optionsOf(visit));
}

/** Browsers share cookies between a host's ports, so two services on one host need different names. */
function nameOf({ store }: Visit, cookie: Cookie): string {
  const { port } = new URL(store.settings.publicUrl);
  return `holdfast_${cookie}${port && `_${port}`}`;
}

/** Lax, not Strict, so that a link in a mail arrives signed in. No GET changes anything. */
function optionsOf({ store }: Visit): CookieOptions {
  const secure = store.settings.publicUrl.startsWith('https:');
  return { httpOnly: true, sameSite: 'lax', secure, path: '/console' };
}
