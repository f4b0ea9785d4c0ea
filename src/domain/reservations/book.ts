import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import type { Change } from '../change.js';
import { after } from '../clock.js';
import type { Database, Lot, RequestIdentity, Reservation } from '../db/schema.js';
import { newBookingCode, newSecret } from '../ids.js';
import { Email, Id, Plate, withFoldedField } from '../input/fields.js';
import { identify, replay, type Requester } from '../input/idempotency.js';
import { readPhone } from '../input/phone.js';
import { takeSpot } from '../lots/holds.js';
import { findLot } from '../lots/lots.js';
import { quote, readStay, StayRequest, type Stay, type Terms } from '../lots/stay.js';
import { isFailingFast } from '../payments/breaker-state.js';
import { invalidField, Refusal } from '../refusal.js';
import { sagaOf } from '../runs.js';
import { transact, type Store } from '../store.js';
import { cancelWithoutRun } from './cancel.js';
import { bookPayAtGate } from './confirm.js';
import { ANSWER_WITHIN_MS } from './outcomes.js';
import { lookAhead } from './outlook.js';

const Payment = z.discriminatedUnion('method', [
  z.object({
    method: z.literal('card'),
    token: z
      .string()
      .trim()
      .regex(/^[A-Za-z]\w{2,254}$/, "must be the gateway's payment method id (pm_…), never a card number")
      .meta({ example: 'pm_card_visa' }),
  }),
  z.object({ method: z.literal('checkout') }),
  z.object({ method: z.literal('external') }),
]);

export const BookingRequest = StayRequest.extend({
  lotId: Id,
  plate: Plate,
  driver: z.object({ phone: z.string().max(40), email: Email.nullish() }),
  payment: withFoldedField('method', Payment),
});
export type BookingRequest = z.infer<typeof BookingRequest>;

/** A refusal takes time to reach its caller. Later than this, the driver is told as well, rather than perhaps nobody. */
const SURELY_WAITING_MS = ANSWER_WITHIN_MS / 2;

export interface BookingRules {
  /** The caller will not wait for the outcome. */
  isAsync?: boolean;
  /** Narrows the lot's own policy. */
  allowPayAtGate?: boolean;
  /** Runs in the booking's transaction, once the reservation is in place. It may refuse. */
  admit?: (change: Change, reservation: Reservation, lot: Lot) => Promise<void>;
}

interface Order extends RequestIdentity, Stay, Terms {
  plate: string;
  phone: string;
  email: string | null;
  paymentMethod: Reservation['paymentMethod'];
  paymentToken: string | null;
  allowPayAtGate: boolean;
}

/** Holds a spot and starts the saga, in one transaction. A repeated request gets the same reservation. */
export async function book(
  store: Store,
  requester: Requester,
  request: BookingRequest,
  rules: BookingRules = {},
): Promise<Reservation> {
  const { plate, driver, payment } = request;
  const lot = await findLot(store.db, request.lotId);
  if (!lot) throw invalidField('lotId', 'names no lot');
  const stay = readStay(request, lot);
  const details = {
    plate,
    phone: readPhone('driver.phone', driver.phone, lot.country),
    email: driver.email ?? null,
    paymentMethod: payment.method,
    paymentToken: payment.method === 'card' ? payment.token : null,
  };
  const identity = identify(requester, [lot.id, stay, details]);

  const outlook = await lookAhead(store.db, { ...identity, ...stay, lotId: lot.id });
  if (outlook.isRepeat) return earlierOrSoldOut(store.db, identity);
  const terms = quote(lot, stay, store.clock());
  // A twin in the line may yet find a spot, so "sold out" would not be the last word.
  if (!outlook.isFree && !store.bookingLine.has(identity)) throw soldOut();
  await store.backlog.admit();

  const allowPayAtGate = lot.allowPayAtGate && rules.allowPayAtGate !== false;
  const order: Order = { ...identity, ...stay, ...terms, ...details, allowPayAtGate };
  const needsGateway = payment.method !== 'external' && terms.amountMinor > 0;
  const holdAndStart = async (change: Change): Promise<Reservation> => {
    const reservation = await hold(change, lot, order, rules.isAsync ? 0 : SURELY_WAITING_MS);
    await rules.admit?.(change, reservation, lot);
    if (needsGateway && isFailingFast(outlook.breaker, change.now)) return degrade(change, reservation);
    if (rules.isAsync || store.bookingLine.isCrowded) change.startInTurn(sagaOf(reservation));
    else change.start(sagaOf(reservation));
    return reservation;
  };
  try {
    return await store.bookingLine.inTurn(identity, () => transact(store, requester.name, holdAndStart));
  } catch (error) {
    if (!(error instanceof LostRace)) throw error;
    return earlierOrSoldOut(store.db, identity);
  }
}

/** Someone else took the last spot or this request's key. That someone may be this request's twin. */
class LostRace extends Error {}

async function hold(change: Change, lot: Lot, order: Order, answerWithinMs: number): Promise<Reservation> {
  const id = randomUUID();
  const spot = await takeSpot(change.tx, id, lot.id, order);
  if (!spot) throw new LostRace();
  const reservation = await change.tx
    .insertInto('reservations')
    .values({
      ...order,
      id,
      code: newBookingCode(),
      linkToken: newSecret(),
      lotId: lot.id,
      lotName: lot.name,
      timeZone: lot.timeZone,
      spot,
      status: 'HELD',
      costMinor: order.amountMinor,
      payBy: after(change.now, change.settings.paymentWaitMs),
      answerBy: after(change.now, answerWithinMs),
      createdAt: change.now,
    })
    .onConflict((conflict) => conflict.constraint('reservations_one_per_request').doNothing())
    .returningAll()
    .executeTakeFirst();
  if (!reservation) throw new LostRace();
  change.note(id, 'reservation.held', { spot, amountMinor: order.amountMinor, currency: order.currency });
  return reservation;
}

/** With the breaker open nothing can have been sent, so no workflow is needed. */
function degrade(change: Change, reservation: Reservation): Promise<Reservation> {
  return reservation.allowPayAtGate
    ? bookPayAtGate(change, reservation, 'gateway_unavailable')
    : cancelWithoutRun(change, reservation, 'gateway_unavailable');
}

async function earlierOrSoldOut(db: Database, identity: RequestIdentity): Promise<Reservation> {
  const earlier = await db
    .selectFrom('reservations')
    .selectAll()
    .where('callerId', '=', identity.callerId)
    .where('idempotencyKey', '=', identity.idempotencyKey)
    .executeTakeFirst();
  if (!earlier) throw soldOut();
  return replay(earlier, identity);
}

function soldOut(): Refusal {
  return new Refusal('sold_out', 'No spot is free for the whole stay. Try other times.');
}
