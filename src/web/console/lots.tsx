import type { VNode } from 'preact';
import { z } from 'zod';
import { Currency, parseInput } from '../../domain/input/fields.js';
import { findLot, listLots, viewLot, type LotView } from '../../domain/lots/lots.js';
import { LotId, LotRequest as LotSchema, saveLot } from '../../domain/lots/save-lot.js';
import { PageRequest } from '../../domain/page.js';
import { invalidField } from '../../domain/refusal.js';
import { readAmountMinor, typedAmount } from '../http/form-values.js';
import type { StaffPage, StaffVisit } from '../http/staff.js';
import { money } from '../ui/format.js';
import { Checkbox, Form, Input, TextArea } from '../ui/forms.js';
import { ConsoleLayout } from '../ui/layouts.js';
import { Badge, Card, Empty, Pager } from '../ui/parts.js';
import { readSpotList, writeSpotList } from './spot-list.js';

export const lotsPage: StaffPage = { path: '/console/lots', permission: 'administer', view: showLots };

/** No lot's id starts with an underscore. */
export const newLotPage: StaffPage = {
  path: '/console/lots/_new',
  permission: 'administer',
  hasLargeForm: true,
  view: () => <LotForm />,
  actions: {
    save: {
      permission: 'administer',
      async run(visit) {
        const { id } = parseInput(z.object({ id: LotId }), visit.body);
        if (await findLot(visit.store.db, id)) throw invalidField('id', 'is taken by another lot');
        return save(visit, id);
      },
    },
  },
};

export const lotPage: StaffPage = {
  path: '/console/lots/:id',
  permission: 'administer',
  hasLargeForm: true,
  view: async ({ store, id }) => <LotForm lot={await viewLot(store.db, id)} />,
  actions: { save: { permission: 'administer', run: (visit) => save(visit, parseInput(LotId, visit.id)) } },
};

async function save({ store, staff, body, LotRequest }: StaffVisit, id: string): Promise<string> {
  const { currency } = parseInput(z.object({ currency: Currency }), body);
  const request = parseInput(LotRequest, {
    name: body.name,
    timeZone: body.timeZone,
    country: body.country,
    currency,
    hourlyRateMinor: readAmountMinor('hourlyRateMinor', body.hourlyRateMinor, currency),
    spots: readSpotList('spots', body.spots),
    closedSpots: readSpotList('closedSpots', body.closedSpots),
    freeCancellationMinutes: Number(body.freeCancellationMinutes),
    cancellationFeePercent: Number(body.cancellationFeePercent),
    anonymousSharePercent: Number(body.anonymousSharePercent),
    allowPayAtGate: 'allowPayAtGate' in body,
    isPublic: 'isPublic' in body,
  });
  await saveLot(store, staff.name, id, request);
  return '/console/lots?done=saved';
}

async function showLots({ store, query }: StaffVisit): Promise<VNode> {
  const { data: lots, nextCursor } = await listLots(store.db, parseInput(PageRequest, query));
  const add = (
    <a class="button primary" href={newLotPage.path}>
      Add a lot
    </a>
  );
  return (
    <ConsoleLayout title="Lots" aside={add} done={{ saved: 'The lot is saved.' }}>
      {lots.length === 0 ? (
        <Empty icon="lot" title="No lots yet">
          Add one to start taking bookings.
        </Empty>
      ) : (
        <ul class="rows">
          {lots.map(({ id, name, timeZone, hourlyRateMinor, currency, isPublic }) => (
            <li>
              <div>
                <a class="row-link" href={`/console/lots/${id}`}>
                  {name}
                </a>
                <p class="muted small">
                  {id} · {timeZone}
                </p>
              </div>
              <div class="row-end">
                <p class="strong">{money(hourlyRateMinor, currency)} an hour</p>
                <Badge tone={isPublic ? 'good' : 'plain'}>{isPublic ? 'Public' : 'API only'}</Badge>
              </div>
            </li>
          ))}
        </ul>
      )}
      <Pager nextCursor={nextCursor} />
    </ConsoleLayout>
  );
}

const DEFAULT_TERMS = LotSchema.pick({
  freeCancellationMinutes: true,
  cancellationFeePercent: true,
  allowPayAtGate: true,
  isPublic: true,
  anonymousSharePercent: true,
}).parse({});

function LotForm({ lot }: { lot?: LotView }): VNode {
  const terms = lot ?? DEFAULT_TERMS;
  return (
    <ConsoleLayout
      title={lot?.name ?? 'Add a lot'}
      lead={lot && 'Bookings already made keep their price and terms.'}
    >
      <Form intent="save">
        <div class="columns">
          <div class="stack">
            <Card title="Basics">
              {!lot && (
                <Input name="id" label="Id" hint="For the API. It cannot be changed." maxLength={64} />
              )}
              <Input name="name" label="Name" value={lot?.name} maxLength={100} />
              <div class="pair">
                <Input
                  name="timeZone"
                  label="Time zone"
                  value={lot?.timeZone}
                  hint="Such as Europe/Berlin."
                />
                <Input
                  name="country"
                  label="Country"
                  optional
                  value={lot?.country ?? ''}
                  hint="Such as DE, for local phone numbers."
                />
                <Input name="currency" label="Currency" value={lot?.currency} hint="Such as EUR." />
                <Input
                  name="hourlyRateMinor"
                  label="Hourly rate"
                  kind="amount"
                  value={lot && typedAmount(lot.hourlyRateMinor, lot.currency)}
                />
              </div>
            </Card>
            <Card title="Spots">
              <div class="pair">
                <TextArea
                  name="spots"
                  label="All spots"
                  rows={5}
                  value={writeSpotList(lot?.spots)}
                  hint="One to a line, or a range: A1..A25."
                />
                <TextArea
                  name="closedSpots"
                  label="Closed spots"
                  optional
                  rows={5}
                  value={writeSpotList(lot?.closedSpots)}
                  hint="Their bookings are moved."
                />
              </div>
            </Card>
          </div>
          <Card title="Terms">
            <Input
              name="freeCancellationMinutes"
              label="Free cancellation, minutes before arrival"
              kind="count"
              value={String(terms.freeCancellationMinutes)}
            />
            <Input
              name="cancellationFeePercent"
              label="Fee after that, percent"
              kind="count"
              value={String(terms.cancellationFeePercent)}
            />
            <Checkbox
              name="allowPayAtGate"
              label="Allow pay-at-gate while the gateway is down"
              checked={terms.allowPayAtGate}
            />
            <hr />
            <Checkbox
              name="isPublic"
              label="Offer this lot on the public booking page"
              checked={terms.isPublic}
            />
            <Input
              name="anonymousSharePercent"
              label="Unpaid share, percent"
              kind="count"
              value={String(terms.anonymousSharePercent)}
              hint="The most of the lot that unpaid bookings from that page may hold."
            />
          </Card>
        </div>
        <div class="actions">
          <button class="primary">Save lot</button>
        </div>
      </Form>
    </ConsoleLayout>
  );
}
