import type { Outcomes } from '../../../domain/reservations/outcomes.js';
import type { Parts } from '../../assemble.js';
import type { Endpoint } from '../endpoint.js';
import { erasureEndpoints } from './erasures.js';
import { gateEndpoints } from './gate.js';
import { keyEndpoints } from './keys.js';
import { ledgerEndpoints } from './ledger.js';
import { lotEndpoints } from './lots.js';
import { operationEndpoints } from './operations.js';
import { reservationEndpoints } from './reservations.js';
import { ticketEndpoints } from './tickets.js';

export function allEndpoints({ store }: Parts, outcomes: Outcomes): Endpoint[] {
  return [
    ...reservationEndpoints(store, outcomes),
    ...lotEndpoints(store),
    ...gateEndpoints(store),
    ...ticketEndpoints(store),
    ...operationEndpoints(store),
    ...ledgerEndpoints(store),
    ...keyEndpoints(store),
    ...erasureEndpoints(store),
  ];
}
