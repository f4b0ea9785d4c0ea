import type { VNode } from 'preact';
import type { Reservation } from '../domain/db/schema.js';
import { Refusal } from '../domain/refusal.js';
import { previewCancellation, requestCancellation } from '../domain/reservations/cancel.js';
import { lockReservation } from '../domain/reservations/reservation.js';
import { transact } from '../domain/store.js';
import { useVisit, type Visit } from './http/visit.js';
import { money } from './ui/format.js';
import { Facts } from './ui/parts.js';

/** Cancels for no more than the fee that was shown: the free period may have ended while the page was open. */
export async function cancelAsPreviewed(
  { store, outcomes, body }: Visit,
  actor: string,
  id: string,
): Promise<void> {
  const cancelled = await transact(store, actor, async (change) => {
    const reservation = await lockReservation(change, id);
    if (reservation.status !== 'CANCELLED' && change.now >= reservation.endsAt) {
      throw new Refusal('stay_over', 'This stay has ended, so it can no longer be cancelled.');
    }
    if (previewCancellation(reservation, change.now).feeMinor > (Number(body.feeMinor) || 0)) {
      throw new Refusal(
        'action_not_available',
        'The fee has changed, so nothing was cancelled. Check it below.',
      );
    }
    return requestCancellation(change, id);
  });
  await outcomes.of(cancelled);
}

export function canCancel({ status, checkedInAt, endsAt }: Reservation, now: Date): boolean {
  return status !== 'CANCELLED' && !checkedInAt && now < endsAt;
}

/** Goes inside the form that `cancelAsPreviewed` answers. */
export function CancellationPreview({ reservation }: { reservation: Reservation }): VNode {
  const { feeMinor, refundMinor, currency } = previewCancellation(reservation, useVisit().now);
  return (
    <>
      <input type="hidden" name="feeMinor" value={feeMinor} />
      <Facts
        of={{
          Paid: money(reservation.paidMinor, currency),
          'Cancellation fee': money(feeMinor, currency),
          Refund: <strong>{money(refundMinor, currency)}</strong>,
        }}
      />
    </>
  );
}
