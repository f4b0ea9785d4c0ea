import type { Request, Response } from 'express';
import { z } from 'zod';
import { Refusal } from '../../../domain/refusal.js';
import { book, BookingRequest } from '../../../domain/reservations/book.js';
import { previewCancellation, requestCancellation } from '../../../domain/reservations/cancel.js';
import type { Outcomes } from '../../../domain/reservations/outcomes.js';
import { getReservation, isBooked, isUndecided } from '../../../domain/reservations/reservation.js';
import { SearchQuery, searchReservations } from '../../../domain/reservations/search.js';
import { ReservationView, viewReservation } from '../../../domain/reservations/view.js';
import { transact, type Store } from '../../../domain/store.js';
import { readTimeline } from '../../../domain/timeline.js';
import { endpoint, pageOf, type Endpoint } from '../endpoint.js';
import { Timeline } from './shapes.js';

export function reservationEndpoints(store: Store, outcomes: Outcomes): Endpoint[] {
  const { db } = store;
  return [
    endpoint({
      method: 'post',
      path: '/v1/reservations',
      summary: 'Reserve a spot and pay for it',
      description:
        'Waits a few seconds for the outcome; with `Prefer: respond-async`, not at all. 201 is booked, 202 is ' +
        'not finished, and 200 is a reservation that has since been cancelled. After a 402 or a 503 ' +
        '`gateway_unavailable`, try again with a new key.',
      permission: 'book',
      body: BookingRequest,
      needsIdempotencyKey: true,
      answers: { 200: ReservationView, 201: ReservationView, 202: ReservationView },
      refusals: ['sold_out', 'card_declined', 'gateway_unavailable'],
      handle: async ({ requester, body, request, response }) => {
        const patienceMs = patienceOf(request);
        const reservation = await book(store, requester, body, { isAsync: patienceMs === 0 });
        return answerBooking(await outcomes.of(reservation, patienceMs), response);
      },
    }),
    endpoint({
      method: 'get',
      path: '/v1/reservations',
      summary: 'Search reservations, newest first',
      permission: 'searchReservations',
      query: SearchQuery,
      answers: { 200: pageOf(ReservationView) },
      handle: ({ query }) => searchReservations(db, query),
    }),
    endpoint({
      method: 'get',
      path: '/v1/reservations/{id}',
      summary: 'Read a reservation',
      permission: 'readReservation',
      answers: { 200: ReservationView },
      handle: ({ id }) => viewReservation(db, id),
    }),
    endpoint({
      method: 'get',
      path: '/v1/reservations/{id}/timeline',
      summary: 'Everything that happened to a reservation, and who did it',
      permission: 'searchReservations',
      answers: { 200: Timeline },
      handle: async ({ id }) => {
        await getReservation(db, id);
        return { data: await readTimeline(db, id), nextCursor: null };
      },
    }),
    endpoint({
      method: 'get',
      path: '/v1/reservations/{id}/cancellation',
      summary: 'Preview what cancelling now would keep and refund',
      permission: 'cancel',
      answers: {
        200: z.object({ feeMinor: z.int(), refundMinor: z.int(), currency: z.string(), freeUntil: z.date() }),
      },
      handle: async ({ id }) => previewCancellation(await getReservation(db, id), store.clock()),
    }),
    endpoint({
      method: 'post',
      path: '/v1/reservations/{id}/cancel',
      summary: 'Cancel a reservation',
      description:
        'Waits a few seconds for the spot to be released, unless sent with `Prefer: respond-async`.',
      permission: 'cancel',
      answers: { 200: ReservationView },
      refusals: ['already_checked_in'],
      handle: async ({ id, caller, request }) => {
        const cancelled = await transact(store, caller.name, (change) => requestCancellation(change, id));
        return outcomes.of(cancelled, patienceOf(request));
      },
    }),
  ];
}

function patienceOf(request: Request): number | undefined {
  return /\brespond-async\b/i.test(request.get('Prefer') ?? '') ? 0 : undefined;
}

const NOT_BOOKED = {
  card_declined: 'The card was declined. Try another, with a new Idempotency-Key.',
  gateway_unavailable:
    'The payment gateway is unavailable, and nothing was charged. Try later, with a new Idempotency-Key.',
};

function answerBooking(reservation: ReservationView, response: Response): ReservationView {
  const { id, status, reason } = reservation;
  response.locals.reservationId = id;
  response.location(`/v1/reservations/${id}`);
  if (status === 'CANCELLED' && (reason === 'card_declined' || reason === 'gateway_unavailable')) {
    throw new Refusal(reason, NOT_BOOKED[reason], {
      reservationId: id,
      retryAfterSeconds: reason === 'card_declined' ? undefined : 30,
    });
  }
  response.status(isBooked(reservation) ? 201 : isUndecided(reservation) ? 202 : 200);
  return reservation;
}
