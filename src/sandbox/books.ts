import type { Context } from './context.js';
import type { Charge, Dispute, Refund } from './stripe/records.js';
import { FAULT_MODES } from './types.js';
import type {
  Activity,
  BookedCharge,
  BookedDispute,
  BookedRefund,
  Books,
  BooksFilter,
  Counts,
} from './types.js';

export function readBooks(context: Context, { reservationId, to }: BooksFilter): Books {
  const { charges, refunds, disputes, confirms, messages } = context.store;
  return {
    charges: charges
      .where('reservation', reservationId)
      .filter(({ paid }) => paid)
      .map(bookedCharge),
    refunds: refunds.where('reservation', reservationId).map(bookedRefund),
    disputes: disputes.where('reservation', reservationId).map(bookedDispute),
    confirms: confirms.where('reservation', reservationId).map((confirm) => ({
      reservationId: confirm.reservationId,
      intentId: confirm.intentId,
      idempotencyKey: confirm.idempotencyKey,
    })),
    messages: [...messages.where('to', to)],
    ...readActivity(context),
  };
}

export function readCounts(context: Context): Counts {
  const { refunds, disputes, confirms, messages } = context.store;
  return {
    charges: context.store.count('paidCharges'),
    refunds: refunds.all().length,
    disputes: disputes.all().length,
    confirms: confirms.all().length,
    messages: messages.all().length,
    ...readActivity(context),
  };
}

export function bookedCharge(charge: Charge): BookedCharge {
  const { id, intentId, reservationId, idempotencyKey, amount, currency } = charge;
  return { id, intentId, reservationId, idempotencyKey, amount, currency };
}

export function bookedRefund(refund: Refund): BookedRefund {
  const { id, intentId, reservationId, amount, currency, status, metadata } = refund;
  return { id, intentId, reservationId, refundId: metadata.refundId ?? null, amount, currency, status };
}

export function bookedDispute(dispute: Dispute): BookedDispute {
  const { id, intentId, reservationId, amount, currency, status } = dispute;
  return { id, intentId, reservationId, amount, currency, status };
}

function readActivity({ store, courier, inFlight }: Context): Activity {
  const hits = FAULT_MODES.map((mode) => [mode, store.count(mode)]);
  return {
    gatewayRequests: store.count('gatewayRequests'),
    faultHits: Object.fromEntries(hits) as Activity['faultHits'],
    pendingWebhooks: courier.pending,
    inFlight,
  };
}
