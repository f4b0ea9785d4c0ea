import { z } from 'zod';
import { checkAvailability } from '../../../domain/lots/holds.js';
import { getLot, listLots, viewLot } from '../../../domain/lots/lots.js';
import { LotId, LotRequest, saveLot } from '../../../domain/lots/save-lot.js';
import { StayRequest } from '../../../domain/lots/stay.js';
import { PageRequest } from '../../../domain/page.js';
import type { Store } from '../../../domain/store.js';
import { whyNotChargeable } from '../../../providers/stripe/amounts.js';
import { endpoint, pageOf, type Endpoint } from '../endpoint.js';

const Lot = z.object({ id: z.string(), ...LotRequest.shape });

/** Every price is a whole number of hours, so a rate that the gateway can charge makes every price one. */
export const ChargeableLot = LotRequest.superRefine(({ hourlyRateMinor, currency }, context) => {
  const message = hourlyRateMinor > 0 && whyNotChargeable(hourlyRateMinor, currency);
  if (message) context.addIssue({ code: 'custom', path: ['hourlyRateMinor'], message });
});

export function lotEndpoints(store: Store): Endpoint[] {
  return [
    endpoint({
      method: 'put',
      path: '/v1/lots/{id}',
      summary: 'Create or replace a lot',
      description:
        'Bookings on a spot that is removed or closed are moved. If one cannot be, nothing changes.',
      permission: 'administer',
      id: LotId,
      body: ChargeableLot,
      maxBodyBytes: 1024 * 1024,
      answers: { 200: Lot },
      refusals: ['spots_in_use'],
      handle: ({ id, caller, body }) => saveLot(store, caller.name, id, body),
    }),
    endpoint({
      method: 'get',
      path: '/v1/lots',
      summary: 'List lots',
      permission: 'readLots',
      query: PageRequest,
      answers: { 200: pageOf(Lot.omit({ spots: true, closedSpots: true })) },
      handle: ({ query }) => listLots(store.db, query),
    }),
    endpoint({
      method: 'get',
      path: '/v1/lots/{id}',
      summary: 'Read a lot',
      permission: 'readLots',
      answers: { 200: Lot },
      handle: ({ id }) => viewLot(store.db, id),
    }),
    endpoint({
      method: 'get',
      path: '/v1/lots/{id}/availability',
      summary: 'Count the spots that are free for a whole stay, and price it',
      permission: 'readLots',
      query: StayRequest,
      answers: {
        200: z.object({
          free: z.int(),
          amountMinor: z.int(),
          currency: z.string(),
          freeCancellationUntil: z.date(),
          cancellationFeeMinor: z.int(),
          startsAt: z.date(),
          endsAt: z.date(),
        }),
      },
      handle: async ({ id, query }) => checkAvailability(store, await getLot(store.db, id), query),
    }),
  ];
}
