import type { Reason, Reservation } from '../src/domain/db/schema.js';
import { cancelUnlessConfirmed, releaseSpot, undoCharge } from '../src/domain/reservations/cancel.js';
import { confirm } from '../src/domain/reservations/confirm.js';
import {
  getReservation,
  lockReservation,
  refuseIfCancelled,
} from '../src/domain/reservations/reservation.js';
import { SYSTEM, transact, type Store } from '../src/domain/store.js';

export interface ReservationActivities {
  /** The request took the hold. This stops a delayed or restarted run if it has been given up since. */
  holdSpot: (id: string) => Promise<void>;
  confirmReservation: (id: string) => Promise<Reservation['status']>;
  cancelUnlessConfirmed: (id: string, reason: Reason) => Promise<Reservation['status']>;
  undoCharge: (id: string) => Promise<void>;
  releaseSpot: (id: string) => Promise<void>;
}

export function reservationActivities(store: Store): ReservationActivities {
  return {
    holdSpot: async (id) => refuseIfCancelled(await getReservation(store.db, id)),
    confirmReservation: (id) =>
      transact(
        store,
        SYSTEM,
        async (change) => (await confirm(change, await lockReservation(change, id))).status,
      ),
    cancelUnlessConfirmed: (id, reason) =>
      transact(store, SYSTEM, async (change) => (await cancelUnlessConfirmed(change, id, reason)).status),
    undoCharge: (id) => transact(store, SYSTEM, (change) => undoCharge(change, id)),
    releaseSpot: (id) => transact(store, SYSTEM, async (change) => void (await releaseSpot(change, id))),
  };
}
