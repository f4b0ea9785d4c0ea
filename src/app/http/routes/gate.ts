import type { Change } from '../../../domain/change.js';
import { requestPaymentLink } from '../../../domain/payments/links.js';
import { GateAnswer, GateQuery, lookUpAtGate } from '../../../domain/reservations/gate-lookup.js';
import { checkIn, GatePayment, recordGatePayment } from '../../../domain/reservations/gate.js';
import { ReservationView, viewReservation } from '../../../domain/reservations/view.js';
import { transact, type Store } from '../../../domain/store.js';
import { endpoint, pageOf, type Endpoint } from '../endpoint.js';

export function gateEndpoints(store: Store): Endpoint[] {
  async function change(
    actor: string,
    id: string,
    work: (change: Change) => Promise<void>,
  ): Promise<ReservationView> {
    await transact(store, actor, work);
    return viewReservation(store.db, id);
  }

  return [
    endpoint({
      method: 'get',
      path: '/v1/gate',
      summary: 'Look up a plate or booking code, and see what to tell the driver',
      description: 'The booking to act on comes first.',
      permission: 'runGate',
      query: GateQuery,
      answers: { 200: pageOf(GateAnswer) },
      handle: async ({ query }) => ({ data: await lookUpAtGate(store, query), nextCursor: null }),
    }),
    endpoint({
      method: 'post',
      path: '/v1/reservations/{id}/check-in',
      summary: 'Check a car in',
      permission: 'runGate',
      answers: { 200: ReservationView },
      refusals: ['reservation_cancelled', 'stay_over'],
      handle: ({ id, caller }) => change(caller.name, id, (gate) => checkIn(gate, id)),
    }),
    endpoint({
      method: 'post',
      path: '/v1/reservations/{id}/gate-payments',
      summary: 'Record cash or UPI taken at the gate',
      permission: 'runGate',
      body: GatePayment,
      needsIdempotencyKey: true,
      answers: { 201: ReservationView },
      refusals: ['reservation_cancelled', 'nothing_due'],
      handle: ({ id, requester, body }) =>
        change(requester.name, id, (gate) => recordGatePayment(gate, requester, id, body)),
    }),
    endpoint({
      method: 'post',
      path: '/v1/reservations/{id}/collect-later',
      summary: 'Send the driver a payment link once the gateway is back',
      permission: 'runGate',
      answers: { 202: ReservationView },
      refusals: ['reservation_cancelled', 'nothing_due', 'payment_in_progress'],
      handle: ({ id, caller }) => change(caller.name, id, (gate) => requestPaymentLink(gate, id)),
    }),
  ];
}
