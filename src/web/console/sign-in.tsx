import { invalidField } from '../../domain/refusal.js';
import { SIGN_IN_PATH, signIn, signOut, type StaffPage } from '../http/staff.js';
import type { Page } from '../http/visit.js';
import { Form, Input } from '../ui/forms.js';
import { PublicLayout } from '../ui/layouts.js';

export const signInPage: Page = {
  path: SIGN_IN_PATH,

  view: () => (
    <PublicLayout title="Staff sign-in">
      <Form intent="signIn" class="card stack">
        <h1>Staff sign-in</h1>
        <Input
          name="key"
          label="Your key"
          kind="secret"
          autofocus
          hint="An admin makes each person a key of their own."
        />
        <button class="primary large">Sign in</button>
      </Form>
    </PublicLayout>
  ),

  actions: {
    async signIn(visit) {
      const caller = await visit.checkKey(visit.request, visit.body.key?.trim() ?? '');
      if (!caller) throw invalidField('key', 'is not known, or has been revoked');
      if (caller.role === 'app')
        throw invalidField('key', 'belongs to a program, which has no use for the console');
      await signIn(visit, caller);
      const { next = '' } = visit.query;
      return /^\/console[/?]/.test(next) ? next : '/console';
    },
  },
};

export const signOutPage: StaffPage = {
  path: '/console/sign-out',
  permission: null,
  view: () => '/console',
  actions: {
    signOut: {
      permission: null,
      async run(visit) {
        await signOut(visit);
        return SIGN_IN_PATH;
      },
    },
  },
};
