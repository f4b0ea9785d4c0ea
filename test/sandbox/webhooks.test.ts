import { expect, test } from 'vitest';
import { openReceiver, openSandbox } from './harness.js';

async function openWithReceiver() {
  const receiver = await openReceiver();
  const sandbox = await openSandbox({ stripeWebhook: receiver.target });
  const delivered = async () => {
    await expect.poll(() => sandbox.control.counts()).toMatchObject({ pendingWebhooks: 0 });
    return receiver.events();
  };
  return { ...sandbox, receiver, delivered };
}

test("every change is announced under a signature that Stripe's SDK accepts", async () => {
  const { stripe, control, checkout, paid, delivered } = await openWithReceiver();
  const [abandoned, completed] = [await checkout(), await checkout()];
  await control.pay(abandoned.url ?? '', 'decline');
  await stripe.checkout.sessions.expire(abandoned.id);
  await control.pay(completed.url ?? '');
  const intentId = await paid();
  await control.setRefundStatus((await control.refundInDashboard(intentId)).id, 'failed');
  await control.closeDispute((await control.openDispute(intentId)).id, 'lost');

  expect((await delivered()).map(({ type }) => type).sort()).toEqual([
    'charge.dispute.closed',
    'charge.dispute.created',
    'checkout.session.completed',
    'checkout.session.expired',
    'payment_intent.canceled',
    'payment_intent.payment_failed',
    'payment_intent.succeeded',
    'payment_intent.succeeded',
    'refund.created',
    'refund.failed',
    'refund.updated',
  ]);
});

test('an event is retried until it is accepted', async () => {
  const { control, receiver, paid, delivered } = await openWithReceiver();
  receiver.status = 500;
  await paid();
  await expect.poll(() => receiver.posts.length).toBeGreaterThan(1);
  expect((await control.counts()).pendingWebhooks).toBe(1);

  receiver.status = 204;
  expect(new Set((await delivered()).map(({ id }) => id)).size).toBe(1);
});

test.each([
  ['WEBHOOK_LOST', 0],
  ['WEBHOOK_DUPLICATE', 2],
] as const)('%s delivers %i copies', async (mode, copies) => {
  const { control, paid, delivered } = await openWithReceiver();
  await control.failNext(mode);
  await paid();
  const [event] = await control.events();
  expect((await delivered()).map(({ id }) => id)).toEqual(Array(copies).fill(event?.id));
});

test('WEBHOOK_LATE is overtaken by later events, and still arrives', async () => {
  const { control, receiver, paid } = await openWithReceiver();
  const seen = () => receiver.events().map(({ data }) => (data.object as { id: string }).id);
  await control.setFaults({ next: ['WEBHOOK_LATE'], lateMs: 3_600_000 });
  await paid();
  await control.setFaults({ next: ['WEBHOOK_LATE'], lateMs: 50 });
  const later = await paid();

  await expect.poll(seen).toEqual([later]);
  await expect.poll(() => control.counts()).toMatchObject({ pendingWebhooks: 1 });
});

test('an event can be sent again to targets set later: as it was, under a new id, or in the other mode', async () => {
  const { control, paid } = await openSandbox();
  const receivers = [await openReceiver(), await openReceiver()];
  await paid();
  const id = (await control.events({ reservationId: 'r1', type: 'payment_intent.succeeded' }))[0]?.id ?? '';
  await control.setWebhookTargets(receivers.map(({ target }) => target));

  await control.resendEvent(id, { copies: 2 });
  const flipped = await control.resendEvent(id, { newId: true, flipLivemode: true });
  await expect.poll(() => control.counts()).toMatchObject({ pendingWebhooks: 0 });

  expect(flipped.id).not.toBe(id);
  for (const receiver of receivers) {
    const seen = receiver.events().map((event) => `${event.livemode} ${event.id}`);
    expect(seen.sort()).toEqual([`false ${id}`, `false ${id}`, `true ${flipped.id}`]);
  }
  await expect(control.resendEvent('evt_unknown')).rejects.toThrow('No such event');
});
