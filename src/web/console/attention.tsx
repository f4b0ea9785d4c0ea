import type { VNode } from 'preact';
import { may } from '../../domain/access/roles.js';
import { ActionRequest, actOnAttention } from '../../domain/attention/actions.js';
import { AttentionQuery, listAttention, type AttentionView } from '../../domain/attention/items.js';
import type { AttentionAction, AttentionKind } from '../../domain/attention/kinds.js';
import { Id, parseInput } from '../../domain/input/fields.js';
import { viewReservationsOf } from '../../domain/reservations/by-ids.js';
import { transact } from '../../domain/store.js';
import type { StaffAction, StaffPage, StaffVisit } from '../http/staff.js';
import { withQuery } from '../http/visit.js';
import { money, words } from '../ui/format.js';
import { Disclosure, Form, TextArea } from '../ui/forms.js';
import { ConsoleLayout } from '../ui/layouts.js';
import { Ago, Empty, Pager, Tabs } from '../ui/parts.js';
import { ReservationLink } from '../ui/reservations.js';

const PATH = '/console/attention';

const DONE: Record<AttentionAction, string> = {
  recheck: 'The gateway is being asked again. The item clears by itself once it is settled.',
  retry: 'It is being tried again. The item clears by itself if that works.',
  resend: 'The message is queued again.',
  settle: 'The item is settled.',
};

export const attentionPage: StaffPage = {
  path: PATH,
  permission: 'readOperations',
  view: showQueue,
  actions: Object.fromEntries(Object.keys(DONE).map((action) => [action, take(action)])),
};

function take(action: string): StaffAction {
  return {
    permission: 'actOnAttention',
    async run({ store, staff, query, body }) {
      const [id, request] = [
        parseInput(Id, body.subjectId),
        parseInput(ActionRequest, { action, reason: body.reason }),
      ];
      await transact(store, staff.name, (change) => actOnAttention(change, id, request));
      return withQuery(PATH, { ...query, done: action });
    },
  };
}

async function showQueue({ store, staff, query }: StaffVisit): Promise<VNode> {
  const filter = parseInput(AttentionQuery, { limit: 25, ...query });
  const { data: items, nextCursor } = await listAttention(store.db, filter);
  const reservations = await viewReservationsOf(store.db, items);
  const mayAct = may(staff.role, 'actOnAttention');
  const lead = `What cannot finish without a person.${mayAct ? '' : ' Finance and admins can act on it.'}`;
  return (
    <ConsoleLayout title="Attention" lead={lead} done={DONE}>
      <Tabs current={filter.status} of={{ open: 'Open', resolved: 'Resolved' }} />
      {items.length === 0 && (
        <Empty
          icon="check"
          title={filter.status === 'open' ? 'Nothing needs a person' : 'Nothing resolved yet'}
        >
          Stuck payments, failed refunds and undelivered messages appear here.
        </Empty>
      )}
      {items.map((item) => {
        const reservation = reservations.get(item.reservationId);
        return (
          <article class="card stack">
            <div>
              <div class="spread">
                <h2>{words(item.kind)}</h2>
                {item.currency && item.amountMinor !== null && (
                  <p class="strong">{money(item.amountMinor, item.currency)}</p>
                )}
              </div>
              <p>{item.summary}</p>
              <p class="tags muted small">
                <Ago at={item.raisedAt} />
                {reservation && <ReservationLink reservation={reservation} />}
                {item.ticketId && <a href={`/console/tickets/${item.ticketId}`}>Ticket</a>}
              </p>
            </div>
            {item.resolvedBy && (
              <p class="quote">
                {item.resolvedBy}: {item.resolution}
              </p>
            )}
            {mayAct && item.actions.length > 0 && <Actions item={item} />}
          </article>
        );
      })}
      <Pager nextCursor={nextCursor} />
    </ConsoleLayout>
  );
}

const LABELS: Record<AttentionAction, string> = {
  recheck: 'Ask the gateway again',
  retry: 'Try again',
  resend: 'Send again',
  settle: 'Settle by hand',
};

/** Where an action moves money in the books, its button says how. */
const LABELS_BY_KIND: Partial<Record<AttentionKind, Partial<typeof LABELS>>> = {
  amount_due: { retry: 'Text a payment link', settle: 'Write off' },
  refund_failed: { retry: 'Refund again', settle: 'Record as repaid' },
  repay_by_hand: { settle: 'Record as repaid' },
};

function Actions({ item: { id, kind, actions } }: { item: AttentionView }): VNode {
  const labels = { ...LABELS, ...LABELS_BY_KIND[kind] };
  return (
    <div class="actions">
      {actions.map((action) =>
        action === 'settle' ? (
          <Disclosure label={labels.settle} intent={action} subject={id}>
            <TextArea name="reason" label="Reason" hint="Kept with your name." maxLength={1000} />
            <button class="primary">Confirm</button>
          </Disclosure>
        ) : (
          <Form intent={action} subject={id}>
            <button>{labels[action]}</button>
          </Form>
        ),
      )}
    </div>
  );
}
