import { expect, test } from 'vitest';
import { ApiClient } from '../../src/app/local/api-client.js';
import { ROLES } from '../../src/domain/access/roles.js';
import type { TestApp } from '../support/app.js';
import { withDesk } from '../support/money.js';

let app: TestApp;
withDesk((started) => (app = started));

/** Who may call each route, besides an admin. Written out, so that widening a grant has to be done twice. */
const ALLOWED = {
  'POST /v1/reservations': 'app support manager',
  'GET /v1/reservations': 'support manager finance',
  'GET /v1/reservations/{id}': 'app gate support manager finance',
  'GET /v1/reservations/{id}/timeline': 'support manager finance',
  'GET /v1/reservations/{id}/cancellation': 'app support manager',
  'POST /v1/reservations/{id}/cancel': 'app support manager',
  'PUT /v1/lots/{id}': '',
  'GET /v1/lots': 'app gate support manager finance',
  'GET /v1/lots/{id}': 'app gate support manager finance',
  'GET /v1/lots/{id}/availability': 'app gate support manager finance',
  'GET /v1/gate': 'gate manager',
  'POST /v1/reservations/{id}/check-in': 'gate manager',
  'POST /v1/reservations/{id}/gate-payments': 'gate manager',
  'POST /v1/reservations/{id}/collect-later': 'gate manager',
  'POST /v1/tickets': 'app support manager finance',
  'GET /v1/tickets': 'support manager finance',
  'GET /v1/tickets/{id}': 'app support manager finance',
  'GET /v1/tickets/{id}/timeline': 'support manager finance',
  'POST /v1/tickets/{id}/decisions': 'manager finance',
  'GET /v1/ticket-policy': 'support manager finance',
  'PUT /v1/ticket-policy': '',
  'GET /v1/attention': 'support manager finance',
  'POST /v1/attention/{id}/actions': 'finance',
  'GET /v1/gateway': 'app gate support manager finance',
  'GET /v1/webhook-deliveries': 'support manager finance',
  'GET /v1/ledger': 'finance',
  'GET /v1/ledger.csv': 'finance',
  'POST /v1/keys': '',
  'GET /v1/keys': '',
  'POST /v1/erasures': '',
  'DELETE /v1/keys/{id}': '',
};

/** The routes that do not answer `refusal`. An allowed call changes nothing that matters: it is empty or names nothing. */
async function routesOpenTo(api: ApiClient, refusal: number) {
  const open = [];
  for (const route of Object.keys(ALLOWED)) {
    const [method, path] = route.replace('{id}', 'nothing').split(' ') as [string, string];
    const { status } = await api.send(method, path, ['POST', 'PUT'].includes(method) ? {} : undefined);
    if (status === refusal) continue;
    expect([200, 400, 404, 422], route).toContain(status);
    open.push(route);
  }
  return open;
}

test('the table has every /v1 route', async () => {
  const { paths } = (await app.api.get<{ paths: Record<string, object> }>('/openapi.json')).body;
  const routes = Object.entries(paths)
    .filter(([path]) => path.startsWith('/v1'))
    .flatMap(([path, methods]) => Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`));

  expect(routes.sort()).toEqual(Object.keys(ALLOWED).sort());
});

test.for(ROLES)('a key with the role %s reaches its routes and is refused by all others', async (role) => {
  const expected = Object.entries(ALLOWED).filter(([, roles]) => `${roles} admin`.split(' ').includes(role));

  expect(await routesOpenTo((await app.newUser(role)).api, 403)).toEqual(expected.map(([route]) => route));
});

test('no route takes a missing, unknown or revoked key', async () => {
  const revoked = await app.newUser('admin');
  await app.api.send('DELETE', `/v1/keys/${revoked.id}`);

  for (const key of ['', 'hf_unknown', revoked.key]) {
    expect(await routesOpenTo(new ApiClient(app.url, key), 401)).toEqual([]);
  }
});
