import { transact, type Store } from '../../../domain/store.js';
import { decideTicket, DecisionRequest } from '../../../domain/tickets/decide.js';
import { openTicket, TicketRequest } from '../../../domain/tickets/open-ticket.js';
import { readTicketPolicy, saveTicketPolicy, TicketPolicy } from '../../../domain/tickets/policy.js';
import { listTickets, TicketQuery, TicketView, viewTicket } from '../../../domain/tickets/view.js';
import { readTimeline } from '../../../domain/timeline.js';
import { endpoint, pageOf, type Endpoint } from '../endpoint.js';
import { Timeline } from './shapes.js';

export function ticketEndpoints(store: Store): Endpoint[] {
  const { db } = store;
  return [
    endpoint({
      method: 'post',
      path: '/v1/tickets',
      summary: 'Open a ticket for approval',
      permission: 'openTicket',
      body: TicketRequest,
      needsIdempotencyKey: true,
      answers: { 202: TicketView },
      handle: async ({ requester, body, response }) => {
        const { id } = await transact(store, requester.name, (change) => openTicket(change, requester, body));
        response.location(`/v1/tickets/${id}`);
        return viewTicket(db, id);
      },
    }),
    endpoint({
      method: 'get',
      path: '/v1/tickets',
      summary: 'List tickets, newest first',
      permission: 'listTickets',
      query: TicketQuery,
      answers: { 200: pageOf(TicketView) },
      handle: ({ query }) => listTickets(db, query),
    }),
    endpoint({
      method: 'get',
      path: '/v1/tickets/{id}',
      summary: 'Read a ticket',
      permission: 'readTicket',
      answers: { 200: TicketView },
      handle: ({ id }) => viewTicket(db, id),
    }),
    endpoint({
      method: 'get',
      path: '/v1/tickets/{id}/timeline',
      summary: 'Everything that happened to a ticket, and who did it',
      permission: 'listTickets',
      answers: { 200: Timeline },
      handle: async ({ id }) => {
        await viewTicket(db, id);
        return { data: await readTimeline(db, id), nextCursor: null };
      },
    }),
    endpoint({
      method: 'post',
      path: '/v1/tickets/{id}/decisions',
      summary: 'Approve or reject a ticket, as the caller',
      description: 'Repeating your own decision changes nothing. A 409 names the outcome that won.',
      permission: 'decideTicket',
      body: DecisionRequest,
      answers: { 200: TicketView },
      refusals: ['already_decided', 'own_ticket'],
      handle: async ({ id, caller, body }) => {
        await decideTicket(store, caller, id, body);
        return viewTicket(db, id);
      },
    }),
    endpoint({
      method: 'get',
      path: '/v1/ticket-policy',
      summary: 'Read the approval policy',
      permission: 'listTickets',
      answers: { 200: TicketPolicy },
      handle: () => readTicketPolicy(db),
    }),
    endpoint({
      method: 'put',
      path: '/v1/ticket-policy',
      summary: 'Set the approval policy for new tickets',
      permission: 'administer',
      body: TicketPolicy,
      answers: { 200: TicketPolicy },
      handle: ({ body }) => saveTicketPolicy(db, body),
    }),
  ];
}
