import type { VNode } from 'preact';
import { bookAnonymously, listPublicLots, PAYMENT_NOT_STARTED } from '../../domain/anonymous/booking.js';
import type { Lot } from '../../domain/db/schema.js';
import { parseInput } from '../../domain/input/fields.js';
import { Refusal } from '../../domain/refusal.js';
import { BookingRequest } from '../../domain/reservations/book.js';
import { idempotencyKeyOf } from '../http/form-values.js';
import { withQuery, type Answer, type Page, type Visit } from '../http/visit.js';
import { Form, Input, Select } from '../ui/forms.js';
import { PublicLayout } from '../ui/layouts.js';
import { Card, Empty } from '../ui/parts.js';
import { Glance, makeOffer, OfferCard, type Choice, type Offer } from './offer.js';
import { suggestStay } from './suggested-stay.js';

export const bookingPage: Page = { path: '/', view: showForm, actions: { book: bookSpot } };

async function showForm(visit: Visit): Promise<VNode> {
  const lots = await listPublicLots(visit.store.db);
  const typed = visit.refusal ? visit.body : visit.query;
  const lot = lots.find(({ id }) => id === typed.lotId) ?? lots[0];
  if (!lot) return <NothingToBook />;

  const suggested = suggestStay(visit.now, lot.timeZone);
  const choice: Choice = {
    lot,
    startsAt: typed.startsAt ?? suggested.startsAt,
    endsAt: typed.endsAt ?? suggested.endsAt,
  };
  const offer = await makeOffer(visit, choice);
  return (
    <PublicLayout title="Book parking" isWide>
      <div class="hero">
        <h1>Book your parking spot</h1>
        <p class="muted">Pick your times, pay online and drive straight in. No account needed.</p>
      </div>
      <Form intent="book" action="/" class="booking">
        <div class="stack">
          <WhereAndWhen lots={lots} choice={choice} offer={offer} />
          <Card title="Your details">
            <Input name="plate" label="Number plate" kind="plate" maxLength={40} />
            <div class="pair">
              <Input
                name="driver.phone"
                label="Mobile number"
                kind="phone"
                maxLength={40}
                hint="We text your booking here."
              />
              <Input name="driver.email" label="Email" kind="email" optional maxLength={254} />
            </div>
          </Card>
        </div>
        <OfferCard choice={choice} offer={offer} />
      </Form>
    </PublicLayout>
  );
}

function WhereAndWhen({ lots, choice, offer }: { lots: Lot[]; choice: Choice; offer: Offer }): VNode {
  return (
    <Card title="Where and when">
      <div class="stack" data-refreshes="offer glance">
        <Select
          name="lotId"
          label="Car park"
          value={choice.lot.id}
          options={lots.map(({ id, name }) => [id, name])}
        />
        <div class="pair">
          <Input name="startsAt" label="Arrival" kind="time" value={choice.startsAt} />
          <Input name="endsAt" label="Departure" kind="time" value={choice.endsAt} />
        </div>
      </div>
      <Glance offer={offer} />
      <noscript>
        <button name="onlyPrice" value="yes" formNoValidate>
          Update the price
        </button>
      </noscript>
    </Card>
  );
}

function NothingToBook(): VNode {
  return (
    <PublicLayout title="Book parking">
      <h1>Book your parking spot</h1>
      <Card>
        <Empty icon="lot" title="Online booking is not open yet">
          No car park is offered here at the moment.
        </Empty>
      </Card>
    </PublicLayout>
  );
}

async function bookSpot({ store, outcomes, addressOf, request, response, body }: Visit): Promise<Answer> {
  const { lotId, startsAt, endsAt, plate } = body;
  if (body.onlyPrice) return withQuery('/', { lotId, startsAt, endsAt });

  const visitor = {
    address: addressOf(request),
    idempotencyKey: idempotencyKeyOf(body),
    acceptsPayAtGate: body.payAtGate === 'yes',
  };
  const driver = { phone: body['driver.phone'], email: body['driver.email'] };
  const booking = { lotId, startsAt, endsAt, plate, driver, payment: { method: 'checkout' } };
  const reservation = await bookAnonymously(store, visitor, parseInput(BookingRequest, booking));
  response.locals.reservationId = reservation.id;
  const { status, reason } = await outcomes.of(reservation);
  if (status === 'CANCELLED' && reason === 'gateway_unavailable') {
    throw new Refusal(reason, PAYMENT_NOT_STARTED);
  }
  return `/r/${reservation.linkToken}`;
}
