import { eraseOnRequest, ErasureReport, ErasureRequest } from '../../../domain/privacy/erasure-request.js';
import { transact, type Store } from '../../../domain/store.js';
import { endpoint, type Endpoint } from '../endpoint.js';

export function erasureEndpoints(store: Store): Endpoint[] {
  return [
    endpoint({
      method: 'post',
      path: '/v1/erasures',
      summary: "Erase a person's data from settled reservations and tickets",
      description: 'A record is chosen if it matches any one field. The ledger stays. This cannot be undone.',
      permission: 'administer',
      body: ErasureRequest,
      answers: { 200: ErasureReport },
      handle: ({ caller, body }) => transact(store, caller.name, (change) => eraseOnRequest(change, body)),
    }),
  ];
}
