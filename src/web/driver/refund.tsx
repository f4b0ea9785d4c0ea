import { DRIVER } from '../../domain/anonymous/booking.js';
import { getByLink, openTicketByLink } from '../../domain/anonymous/private-link.js';
import { transact } from '../../domain/store.js';
import { idempotencyKeyOf } from '../http/form-values.js';
import type { Page } from '../http/visit.js';
import { readRefundRequest, RefundFields } from '../refund-request.js';
import { Form } from '../ui/forms.js';
import { PublicLayout } from '../ui/layouts.js';

export const refundPage: Page = {
  path: '/r/:id/refund',

  async view({ store, id: token }) {
    const reservation = await getByLink(store.db, token);
    return (
      <PublicLayout title="Ask for a refund">
        <Form intent="ask" class="card stack">
          <h1>Ask for a refund</h1>
          <p class="muted">
            Tell us what went wrong with booking {reservation.code}. A manager reads it, and we text you the
            answer.
          </p>
          <RefundFields reservation={reservation} />
          <div class="actions">
            <button class="primary">Send request</button>
            <a class="button" href={`/r/${token}`}>
              Back
            </a>
          </div>
        </Form>
      </PublicLayout>
    );
  },

  actions: {
    async ask({ store, id: token, body }) {
      const request = readRefundRequest(body, await getByLink(store.db, token));
      await transact(store, DRIVER, (change) => openTicketByLink(change, idempotencyKeyOf(body), request));
      return `/r/${token}`;
    },
  },
};
