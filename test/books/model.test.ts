import fc from 'fast-check';
import { expect, test } from 'vitest';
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
const STEPS = 80;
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

/** None waits for the work that the step before it set off, so they race. */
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

/** The favourites come up twice as often: most of the risk is in cancelling what has been paid. */
const keysOf = <T extends object>(object: T, ...favourites: (keyof T)[]) =>
  fc.constantFrom(...(Object.keys(object) as (keyof T)[]), ...favourites);
const Step = fc.oneof(
  { weight: 1, arbitrary: fc.record({ book: keysOf(PAYMENTS, 'card', 'checkout'), hour: fc.nat(6) }) },
  {
    weight: 3,
    arbitrary: fc.record({
      act: keysOf(ACTIONS, 'pay', 'cash', 'cancel'),
      back: fc.nat(1),
      amountMinor: fc.constantFrom(500, PRICE),
    }),
  },
);

test.for(SEEDS)('random steps charge once, lose no money and sell no spot twice (seed %i)', async (seed) => {
  const lotId = `seed-${seed}`;
  await app.putLot(lotId, { spots: SPOTS });
  const weather = { ...WEATHER, seed };
  await app.sandbox.setFaults(weather);
  const opensAtMs = Date.now() + 10 * DAY_MS;
  const models: Model[] = [];

  for (const step of fc.sample(fc.noBias(Step), { seed, numRuns: STEPS })) {
    if ('act' in step) {
      const model = models.at(-1 - step.back);
      if (model) await ACTIONS[step.act](model, step.amountMinor);
      continue;
    }
    if (step.book === 'outage') await app.sandbox.setFaults({ rates: { DOWN: 1 } });
    // The stays drift forward, so that the lot is often full and never for good.
    const startsAtMs = opensAtMs + (step.hour + Math.floor(models.length / 2)) * HOUR_MS;
    const id = await book(lotId, startsAtMs, PAYMENTS[step.book], step.book !== 'card');
    if (id) models.push({ id, outsideGatewayMinor: 0, ticketIds: [], isCancelled: false });
    if (step.book !== 'outage') continue;
    await desk.heal();
    await app.sandbox.setFaults({ ...weather, seed: seed + models.length });
  }

  await settle();
  expect(models.length).toBeGreaterThan(SPOTS);
  for (const model of models) await judge(model);
});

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
