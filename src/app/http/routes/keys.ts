import { z } from 'zod';
import { createKey, KeyRequest, listKeys, revokeKey } from '../../../domain/access/keys.js';
import { ROLES } from '../../../domain/access/roles.js';
import { PageRequest } from '../../../domain/page.js';
import type { Store } from '../../../domain/store.js';
import { endpoint, pageOf, type Endpoint } from '../endpoint.js';

const Holder = z.object({
  id: z.string(),
  name: z.string(),
  role: z.enum(ROLES),
  email: z.string().nullable(),
});
const Key = Holder.extend({ createdAt: z.date(), revokedAt: z.date().nullable() });

export function keyEndpoints(store: Store): Endpoint[] {
  return [
    endpoint({
      method: 'post',
      path: '/v1/keys',
      summary: 'Make an API key, which is shown only this once',
      permission: 'administer',
      body: KeyRequest,
      answers: { 201: Holder.extend({ key: z.string() }) },
      handle: ({ body }) => createKey(store, body),
    }),
    endpoint({
      method: 'get',
      path: '/v1/keys',
      summary: 'List keys',
      permission: 'administer',
      query: PageRequest,
      answers: { 200: pageOf(Key) },
      handle: ({ query }) => listKeys(store.db, query),
    }),
    endpoint({
      method: 'delete',
      path: '/v1/keys/{id}',
      summary: 'Revoke a key',
      permission: 'administer',
      answers: { 200: Key },
      refusals: ['last_admin_key'],
      handle: ({ id }) => revokeKey(store, id),
    }),
  ];
}
