import { z } from 'zod';
import { ActionRequest, actOnAttention } from '../../../domain/attention/actions.js';
import { AttentionQuery, AttentionView, listAttention } from '../../../domain/attention/items.js';
import { listWebhookDeliveries } from '../../../domain/messages/webhook-log.js';
import { PageRequest } from '../../../domain/page.js';
import { readGatewayHealth } from '../../../domain/payments/breaker-state.js';
import { transact, type Store } from '../../../domain/store.js';
import { endpoint, pageOf, type Endpoint } from '../endpoint.js';

const WebhookDelivery = z.object({
  messageId: z.string(),
  subjectId: z.string(),
  type: z.string(),
  endpoint: z.string(),
  attempt: z.int(),
  succeeded: z.boolean(),
  result: z.string(),
  at: z.date(),
});

export function operationEndpoints(store: Store): Endpoint[] {
  return [
    endpoint({
      method: 'get',
      path: '/v1/attention',
      summary: 'List what needs a person',
      permission: 'readOperations',
      query: AttentionQuery,
      answers: { 200: pageOf(AttentionView) },
      handle: ({ query }) => listAttention(store.db, query),
    }),
    endpoint({
      method: 'post',
      path: '/v1/attention/{id}/actions',
      summary: "Take one of an item's actions",
      permission: 'actOnAttention',
      body: ActionRequest,
      answers: { 200: AttentionView },
      refusals: ['action_not_available'],
      handle: ({ id, caller, body }) =>
        transact(store, caller.name, (change) => actOnAttention(change, id, body)),
    }),
    endpoint({
      method: 'get',
      path: '/v1/gateway',
      summary: "Read the state of the gateway's circuit breaker",
      permission: 'readGateway',
      answers: {
        200: z.object({
          breaker: z.enum(['CLOSED', 'OPEN', 'HALF_OPEN']),
          consecutiveFailures: z.int(),
          retryAt: z.date().nullable(),
        }),
      },
      handle: () => readGatewayHealth(store.db, store.clock()),
    }),
    endpoint({
      method: 'get',
      path: '/v1/webhook-deliveries',
      summary: 'List attempts to deliver outgoing webhooks, newest first',
      permission: 'readOperations',
      query: PageRequest,
      answers: { 200: pageOf(WebhookDelivery) },
      handle: ({ query }) => listWebhookDeliveries(store.db, query),
    }),
  ];
}
