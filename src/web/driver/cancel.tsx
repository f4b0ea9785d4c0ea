import { DRIVER } from '../../domain/anonymous/booking.js';
import { getByLink } from '../../domain/anonymous/private-link.js';
import { canCancel, cancelAsPreviewed, CancellationPreview } from '../cancellation.js';
import type { Page } from '../http/visit.js';
import { Form } from '../ui/forms.js';
import { PublicLayout } from '../ui/layouts.js';

export const cancelPage: Page = {
  path: '/r/:id/cancel',

  async view({ store, id: token, now, refusal }) {
    const reservation = await getByLink(store.db, token);
    if (!canCancel(reservation, now)) {
      if (refusal) throw refusal;
      return `/r/${token}`;
    }
    return (
      <PublicLayout title="Cancel this booking?">
        <Form intent="cancel" class="card stack">
          <h1>Cancel this booking?</h1>
          <p class="muted">
            You give up spot {reservation.spot} at {reservation.lotName}. This cannot be undone.
          </p>
          <CancellationPreview reservation={reservation} />
          <div class="actions even">
            <button class="danger">Yes, cancel it</button>
            <a class="button" href={`/r/${token}`}>
              Keep my booking
            </a>
          </div>
        </Form>
      </PublicLayout>
    );
  },

  actions: {
    async cancel(visit) {
      const { id } = await getByLink(visit.store.db, visit.id);
      await cancelAsPreviewed(visit, DRIVER, id);
      return `/r/${visit.id}`;
    },
  },
};
