import type { VNode } from 'preact';
import { createKey, KeyRequest, listKeys, revokeKey } from '../../domain/access/keys.js';
import { ROLES } from '../../domain/access/roles.js';
import { SESSION_MS } from '../../domain/access/sessions.js';
import { leaveMark } from '../../domain/anonymous/allowances.js';
import { after } from '../../domain/clock.js';
import { derivedId } from '../../domain/ids.js';
import { Id, parseInput } from '../../domain/input/fields.js';
import { PageRequest } from '../../domain/page.js';
import { Refusal } from '../../domain/refusal.js';
import { transact } from '../../domain/store.js';
import { idempotencyKeyOf } from '../http/form-values.js';
import type { StaffPage, StaffVisit } from '../http/staff.js';
import { words } from '../ui/format.js';
import { Disclosure, Form, Input, Select } from '../ui/forms.js';
import { ConsoleLayout } from '../ui/layouts.js';
import { Ago, Badge, Notice, Pager } from '../ui/parts.js';

export const keysPage: StaffPage = {
  path: '/console/keys',
  permission: 'administer',
  view: (visit) => showKeys(visit),
  actions: {
    create: {
      permission: 'administer',
      // No redirect: the secret is stored nowhere, so this answer is the only one that can show it.
      async run(visit) {
        return showKeys(visit, await createKeyOnce(visit));
      },
    },
    revoke: {
      permission: 'administer',
      async run({ store, body }) {
        await revokeKey(store, parseInput(Id, body.subjectId));
        return '/console/keys?done=revoked';
      },
    },
  },
};

/** Reloading the answer posts the form again, which works for as long as the session does. */
function createKeyOnce({ store, staff, body }: StaffVisit): ReturnType<typeof createKey> {
  const request = parseInput(KeyRequest, { name: body.name, role: body.role, email: body.email });
  const mark = derivedId('key', idempotencyKeyOf(body));
  return transact(store, staff.name, async (change) => {
    if (!(await leaveMark(change, mark, after(change.now, SESSION_MS)))) {
      throw new Refusal(
        'action_not_available',
        'This key has been made already, and is not shown again. If you did not copy it, revoke it and make another.',
      );
    }
    return createKey({ ...store, db: change.tx }, request);
  });
}

async function showKeys({ store, query }: StaffVisit, made?: { name: string; key: string }): Promise<VNode> {
  const { data: keys, nextCursor } = await listKeys(store.db, parseInput(PageRequest, query));
  return (
    <ConsoleLayout
      title="Keys"
      lead="One for each person and program."
      done={{ revoked: 'The key is revoked, and its sessions have ended.' }}
    >
      {made && (
        <Notice tone="good" role="status">
          <p>Copy the key for {made.name} now. It is not shown again.</p>
          <code class="secret">{made.key}</code>
        </Notice>
      )}
      <div class="columns">
        <div class="stack">
          <ul class="rows">
            {keys.map(({ id, name, role, email, createdAt, revokedAt }) => (
              <li class="wraps">
                <div>
                  <p class="tags">
                    <span class="strong">{name}</span>{' '}
                    <Badge tone={revokedAt ? 'plain' : 'info'}>{words(role)}</Badge>
                  </p>
                  <p class="muted small">
                    {email && `${email} · `}
                    {revokedAt ? 'revoked' : 'made'} <Ago at={revokedAt ?? createdAt} />
                  </p>
                </div>
                {!revokedAt && (
                  <Disclosure label="Revoke" intent="revoke" subject={id}>
                    <p>{name} loses access at once. This cannot be undone.</p>
                    <button class="danger">Yes, revoke it</button>
                  </Disclosure>
                )}
              </li>
            ))}
          </ul>
          <Pager nextCursor={nextCursor} />
        </div>
        <Form intent="create" class="card stack">
          <h2>Make a key</h2>
          <Input name="name" label="Name" hint="Shown in timelines." maxLength={100} />
          <Select name="role" label="Role" value="gate" options={ROLES.map((role) => [role, words(role)])} />
          <Input
            name="email"
            label="Email"
            optional
            hint="Approvers get their tickets here."
            maxLength={254}
          />
          <button class="primary">Make key</button>
        </Form>
      </div>
    </ConsoleLayout>
  );
}
