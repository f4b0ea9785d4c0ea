import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { audit } from '../../activities/audit.js';
import { listOwedRuns } from '../../src/domain/attention/owed-runs.js';
import { DAY_MS, HOUR_MS } from '../../src/domain/clock.js';
import type { Page } from '../../src/domain/page.js';
import type { ReservationView } from '../../src/domain/reservations/view.js';
import type { TestApp } from '../support/app.js';
import { withDesk, type Desk } from '../support/money.js';

let app: TestApp;
let desk: Desk;
withDesk((...started) => ([app, desk] = started));

const SEEDS = process.env.MODEL_SEEDS?.split(',').map(Number) ?? [1, 2, 3];
const SPOTS = 3;
const PRICE = 1500;
const PAYMENTS = {
  card: { method: 'card', token: 'pm_card_visa' },
  declined: { method: 'card', token: 'pm_card_chargeDeclined' },
  secure: { method: 'card', token: 'pm_card_threeDSecure2Required' },
  checkout: { method: 'checkout' },
  external: { method: 'external' },
  outage: { method: 'card', token: 'pm_card_visa' },
};
const WEATHER = {
  rates: {
    FAIL_BEFORE_CHARGE: 0.15,
    SLOW: 0.2,
    WEBHOOK_LOST: 0.2,
    WEBHOOK_DUPLICATE: 0.2,
    WEBHOOK_LATE: 0.2,
  },
  slowMs: 200,
  lateMs: 300,
};

/** What the people involved know of a booking, kept apart from Holdfast's books. */
interface Model {
  id: string;
  outsideGatewayMinor: number;
  ticketIds: string[];
  isCancelled: boolean;
}

/** Hardly any waits for the work that the step before it set off, so they race. */
const ACTIONS = {
  async pay({ id }: Model) {
    const { paymentUrl } = await app.reservation(id);
    if (paymentUrl) await app.sandbox.pay(paymentUrl);
  },
  async transfer(model: Model, amountMinor: number) {
    const payment = { transactionId: `bank-${model.id}-${model.outsideGatewayMinor}`, amountMinor };
    await Promise.all([app.postPayment(model.id, payment), app.postPayment(model.id, payment)]);
    model.outsideGatewayMinor += amountMinor;
  },
  async cash(model: Model, amountMinor: number) {
    const { status } = await desk.payCash(model.id, amountMinor);
    expect(status).toBeLessThan(500);
    if (status === 201) model.outsideGatewayMinor += amountMinor;
  },
  async cancel(model: Model) {
    const { status } = await desk.post(model.id, 'cancel', undefined, { Prefer: 'respond-async' });
    expect([200, 409]).toContain(status);
    model.isCancelled ||= status === 200;
  },
  async approve(model: Model, amountMinor: number) {
    const { status } = await app.reservation(model.id);
    const ticketId = await desk.openTicket(model.id, amountMinor);
    if (status === 'COMPLETED') {
      for (const id of model.ticketIds) await app.untilTicket(id, { execution: { status: 'COMPLETED' } });
      const mostMinor = Math.min(amountMinor, PRICE - (await grantedBy(model.ticketIds)));
      expect((await desk.approve(ticketId)).grantedMinor).toBe(mostMinor);
    } else {
      // This ticket may have to wait for the booking's payment.
      await desk.manager.api.post(`/v1/tickets/${ticketId}/decisions`, { decision: 'approved' });
    }
    model.ticketIds.push(ticketId);
  },
  async checkIn({ id }: Model) {
    expect([200, 409]).toContain((await desk.post(id, 'check-in')).status);
  },
  async collectLater({ id }: Model) {
    expect([202, 409]).toContain((await desk.post(id, 'collect-later')).status);
  },
  async replayWebhooks({ id }: Model) {
    const events = await app.sandbox.events({ reservationId: id });
    for (const event of events.toReversed()) await app.sandbox.resendEvent(event.id, { newId: true });
  },
};

type Action = keyof typeof ACTIONS;

/** Most of the risk is in what follows a payment, which chance alone seldom reaches in so few steps. */
const PLOTS: { isPaidFirst: boolean; acts: (Action | 'any')[] }[] = [
  { isPaidFirst: true, acts: ['cancel', 'any'] },
  { isPaidFirst: true, acts: ['any', 'approve', 'transfer'] },
  { isPaidFirst: false, acts: ['any', 'any', 'pay', 'any'] },
];

/** Every way to pay meets every plot. The seed orders them, and picks the hours, the amounts and each "any". */
const Stories = fc
  .tuple(
    ...keysOf(PAYMENTS).flatMap((way) =>
      PLOTS.map(({ isPaidFirst, acts }) =>
        fc.record({
          way: fc.constant(way),
          isPaidFirst: fc.constant(isPaidFirst),
          hour: fc.nat(6),
          steps: fc.tuple(...acts.map(stepOf)),
        }),
      ),
    ),
  )
  .chain((stories) => fc.shuffledSubarray(stories, { minLength: stories.length }));

function stepOf(act: Action | 'any') {
  return fc.record({
    act: act === 'any' ? fc.constantFrom(...keysOf(ACTIONS), 'cash', 'cancel') : fc.constant(act),
    amountMinor: fc.constantFrom(500, PRICE),
  });
}

function keysOf<T extends object>(object: T) {
  return Object.keys(object) as (keyof T)[];
}

// A seed is 18 bookings in one test, so it gets longer than others before it counts as hung.
vi.setConfig({ testTimeout: 300_000 });

test.for(SEEDS)('random steps charge once, lose no money and sell no spot twice (seed %i)', async (seed) => {
  const lotId = `seed-${seed}`;
  await app.putLot(lotId, { spots: SPOTS });
  const opensAtMs = Date.now() + 10 * DAY_MS;
  const models: Model[] = [];
  const setWeather = () => app.sandbox.setFaults({ ...WEATHER, seed: 100 * seed + models.length });
  await setWeather();

  for (const { way, isPaidFirst, hour, steps } of fc.sample(fc.noBias(Stories), { seed, numRuns: 1 })[0]!) {
    if (way === 'outage') await app.sandbox.setFaults({ rates: { DOWN: 1 } });
    // The stays drift forward, so that the lot is often full. A driver who is turned away tries an hour later.
    let id: string | undefined;
    for (let from = hour + Math.floor(models.length / 2); !id; from++) {
      id = await book(lotId, opensAtMs + from * HOUR_MS, PAYMENTS[way], way !== 'card');
    }
    const model: Model = { id, outsideGatewayMinor: 0, ticketIds: [], isCancelled: false };
    models.push(model);
    if (way === 'outage') await desk.heal().then(setWeather);

    if (isPaidFirst) await payInFull(model);
    for (const { act, amountMinor } of steps) await ACTIONS[act](model, amountMinor);
  }

  await settle();
  for (const model of models) await judge(model);
});

/** Pays in whichever way the booking asks for, and waits until that has counted. */
async function payInFull(model: Model) {
  const { status, paymentUrl } = await app.untilReservation(model.id, {
    execution: { status: expect.not.stringMatching('RUNNING') },
  });
  if (status === 'CANCELLED') return;
  if (status === 'PAY_AT_GATE') await ACTIONS.cash(model, PRICE);
  else if (paymentUrl) {
    await ACTIONS.pay(model);
    // The weather may have lost the first.
    await ACTIONS.replayWebhooks(model);
  } else if (status === 'PAYMENT_PENDING') await ACTIONS.transfer(model, PRICE);
  await app.untilReservation(model.id, { status: 'COMPLETED' });
}

/** Books three hours, and checks promise 3. Returns nothing if the lot is sold out. */
async function book(lotId: string, startsAtMs: number, payment: object, isPatient: boolean) {
  const [startsAt, endsAt] = [new Date(startsAtMs), new Date(startsAtMs + 3 * HOUR_MS)];
  async function overlapping() {
    const { data } = (await app.api.get<Page<ReservationView>>('/v1/reservations?limit=200')).body;
    return data.filter(
      (other) =>
        other.lotId === lotId && new Date(other.startsAt) < endsAt && startsAt < new Date(other.endsAt),
    );
  }
  const isReleased = ({ execution }: ReservationView) => execution.steps[0]!.status === 'COMPENSATED';
  const taken = new Set((await overlapping()).filter((other) => !isReleased(other)).map(({ spot }) => spot));

  const reply = await app.reserve(
    { lotId, startsAt, endsAt, payment },
    isPatient ? {} : { Prefer: 'respond-async' },
  );
  if (reply.status === 409) return void expect(taken.size, 'spots taken when sold out').toBe(SPOTS);
  expect([201, 202, 402]).toContain(reply.status);
  const { id, spot } = await app.reservation(reply.headers.location!.split('/').at(-1)!);
  const rivals = (await overlapping()).filter((other) => other.id !== id && other.spot === spot);
  expect(rivals.filter(({ status }) => status !== 'CANCELLED')).toEqual([]);
  return id;
}

/** Ends the faults, and waits until nothing is left to do but wait for payers. */
async function settle() {
  await desk.heal();
  await desk.untilQuiet();
  await audit(app.service);
  async function busy() {
    await app.sweep();
    const owed = await listOwedRuns(app.service.store.db);
    const waiting = await Promise.all(owed.map(({ reservationId }) => app.reservation(reservationId!)));
    return owed.filter(
      ({ workflow }, index) =>
        !['reserveAndPrepay', 'collectByLink', 'ticketApproval'].includes(workflow) ||
        waiting[index]!.execution.status !== 'SUSPENDED',
    );
  }
  await expect.poll(busy, { interval: 500 }).toEqual([]);
  await desk.untilQuiet();
  expect(await audit(app.service)).toMatchObject({ mended: 0, differences: 0 });
}

async function grantedBy(ticketIds: string[]) {
  const tickets = await Promise.all(ticketIds.map(app.ticket));
  return tickets.reduce((sum, { grantedMinor = 0 }) => sum + grantedMinor, 0);
}

/** Promises 1 and 2, by the gateway's books. */
async function judge({ id, outsideGatewayMinor, ticketIds, isCancelled }: Model) {
  const grantedMinor = await grantedBy(ticketIds);
  const { charges, refunds } = await desk.books(id);
  const { status, reason, dueMinor } = await app.reservation(id);
  const items = (await desk.itemsAbout(id)).filter(({ kind }) => kind !== 'refund_shortfall');
  const story = (await desk.timeline(id))
    .map(({ type, data }) => `${type} ${JSON.stringify(data)}`)
    .join('\n');
  const total = (amounts: number[]) => amounts.reduce((sum, amount) => sum + amount, 0);

  expect(charges.length, story).toBeLessThanOrEqual(1);
  expect(
    items.filter(({ kind }) => kind !== 'repay_by_hand'),
    story,
  ).toEqual([]);
  expect(status === 'CANCELLED', story).toBe(
    isCancelled || (status === 'CANCELLED' && reason !== 'cancelled'),
  );
  if (status === 'COMPLETED' || status === 'CANCELLED') expect(dueMinor, story).toBe(0);
  const keptMinor =
    total(charges.map(({ amount }) => amount)) +
    outsideGatewayMinor -
    total(refunds.map(({ amount }) => amount)) -
    total(items.map(({ amountMinor }) => amountMinor!));
  expect(keptMinor + dueMinor, story).toBe(status === 'CANCELLED' ? 0 : PRICE - grantedMinor);
}
