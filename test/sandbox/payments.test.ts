import { describe, expect, test } from 'vitest';
import { clientsOf, openSandbox, RETURN_URL } from './harness.js';

describe('a payment intent', () => {
  test('takes money when confirmed, and only once whatever the key', async () => {
    const { control, intent, confirm } = await openSandbox();
    const { id, status } = await intent();
    expect(status).toBe('requires_confirmation');
    expect((await control.books()).charges).toEqual([]);

    expect(await confirm(id)).toMatchObject({ status: 'succeeded', amount_received: 2000 });
    await expect(confirm(id, { idempotencyKey: 'other' })).rejects.toMatchObject({
      code: 'payment_intent_unexpected_state',
      payment_intent: { status: 'succeeded' },
    });

    expect(await control.books()).toMatchObject({
      charges: [
        { reservationId: 'r1', intentId: id, idempotencyKey: `${id}:confirm`, amount: 2000, currency: 'eur' },
      ],
      confirms: [{ idempotencyKey: `${id}:confirm` }, { idempotencyKey: 'other' }],
      gatewayRequests: 3,
    });
  });

  test('stays payable after a decline, which is listed as a failed charge and booked as none', async () => {
    const { stripe, control, intent, confirm } = await openSandbox();
    const { id } = await intent({ payment_method: 'pm_card_chargeDeclined' });

    await expect(confirm(id)).rejects.toMatchObject({
      type: 'StripeCardError',
      statusCode: 402,
      payment_intent: {
        id,
        status: 'requires_payment_method',
        last_payment_error: { code: 'card_declined' },
      },
    });
    expect((await stripe.charges.list()).data).toMatchObject([{ status: 'failed', paid: false }]);
    expect((await control.books()).charges).toEqual([]);
    expect((await control.counts()).charges).toBe(0);

    const second = await stripe.paymentIntents.confirm(id, { payment_method: 'pm_card_visa' });
    expect(second).toMatchObject({ status: 'succeeded', last_payment_error: null });
  });

  test('cannot be paid once cancelled, nor cancelled once paid', async () => {
    const { stripe, intent, confirm, paid } = await openSandbox();
    const { id } = await intent();
    const wrongState = { statusCode: 400, code: 'payment_intent_unexpected_state' };

    expect((await stripe.paymentIntents.cancel(id)).status).toBe('canceled');
    await expect(confirm(id)).rejects.toMatchObject(wrongState);
    await expect(stripe.paymentIntents.cancel(await paid())).rejects.toMatchObject(wrongState);
  });

  test.each([
    [{ payment_method: 'pm_unknown' }, { code: 'resource_missing', param: 'payment_method' }],
    [{ amount: 49 }, { code: 'amount_too_small' }],
    [{ amount: 100_000_000 }, { code: 'amount_too_large' }],
    [{ amount: 20.5 }, { param: 'amount' }],
    [{ amount: 2001, currency: 'kwd' }, { param: 'amount' }],
    [{ amount: undefined }, { code: 'parameter_missing', param: 'amount' }],
    [{ colour: 'red' }, { code: 'parameter_unknown', param: 'colour' }],
  ])('is refused for %o', async (overrides, error) => {
    const { intent } = await openSandbox();
    await expect(intent(overrides)).rejects.toMatchObject({ statusCode: 400, ...error });
  });

  test('needs a key, and is live or not as the key is', async () => {
    const { url, intent } = await openSandbox();
    expect((await fetch(`${url}/v1/payment_intents`)).status).toBe(401);
    expect((await intent()).livemode).toBe(false);
    expect((await clientsOf(url, 'sk_live_sandbox').intent()).livemode).toBe(true);
  });

  test.each([
    ['pay', 'succeeded', 1],
    ['decline', 'requires_payment_method', 0],
  ] as const)('waits for 3-D Secure, where the payer can %s', async (outcome, status, charges) => {
    const { stripe, control, intent, confirm } = await openSandbox();
    const { id } = await intent({ payment_method: 'pm_card_threeDSecure2Required' });
    const page = (await confirm(id)).next_action?.redirect_to_url?.url ?? '';

    expect(await (await fetch(page)).text()).toContain('€20.00');
    expect((await stripe.paymentIntents.retrieve(id)).status).toBe('requires_action');
    expect(await control.pay(page, outcome)).toBe(303);
    await control.pay(page);

    expect((await stripe.paymentIntents.retrieve(id)).status).toBe(status);
    expect((await control.counts()).charges).toBe(charges);
  });

  test('is listed newest first, page by page, from a given time', async () => {
    const { stripe, intent, advanceHours } = await openSandbox();
    await intent();
    advanceHours(1);
    const later = [await intent(), await intent(), await intent()];

    const listed = await stripe.paymentIntents
      .list({ limit: 2, created: { gte: later[0]?.created } })
      .autoPagingToArray({ limit: 100 });

    expect(listed.map(({ id }) => id)).toEqual(later.map(({ id }) => id).reverse());
  });
});

describe('a checkout', () => {
  test('is paid once by a bare POST to its page, after any number of declines', async () => {
    const { stripe, control, checkout } = await openSandbox();
    const { id, url, payment_intent } = await checkout();
    expect(payment_intent).toBeNull();

    expect(await control.pay(url ?? '', 'decline')).toBe(200);
    const declined = await stripe.checkout.sessions.retrieve(id);
    expect(declined).toMatchObject({ status: 'open', payment_status: 'unpaid' });
    await expect(stripe.paymentIntents.cancel(declined.payment_intent as string)).rejects.toThrow('Checkout');

    const answer = await fetch(url ?? '', { method: 'POST', redirect: 'manual' });
    await control.pay(url ?? '');

    expect(answer.headers.get('location')).toBe(`${RETURN_URL}?session=${id}`);
    expect(await stripe.checkout.sessions.retrieve(id, { expand: ['payment_intent'] })).toMatchObject({
      status: 'complete',
      payment_status: 'paid',
      payment_intent: { id: declined.payment_intent, status: 'succeeded', metadata: { reservationId: 'r1' } },
    });
    expect((await control.books()).charges).toMatchObject([{ reservationId: 'r1', amount: 1500 }]);
    await expect(stripe.checkout.sessions.expire(id)).rejects.toMatchObject({ statusCode: 400 });
  });

  test('takes nothing once it has expired, by request or by time', async () => {
    const { stripe, control, checkout, advanceHours } = await openSandbox();
    const [closed, forgotten] = [await checkout(), await checkout()];

    expect(await stripe.checkout.sessions.expire(closed.id)).toMatchObject({ status: 'expired', url: null });
    expect(await control.pay(closed.url ?? '')).toBe(410);
    advanceHours(24);
    expect(await control.pay(forgotten.url ?? '')).toBe(410);

    expect((await control.counts()).charges).toBe(0);
  });

  test('cannot be made to last only 15 minutes', async () => {
    const { checkout } = await openSandbox();
    const expires_at = Math.floor(Date.now() / 1000) + 15 * 60;
    await expect(checkout({ expires_at })).rejects.toMatchObject({ param: 'expires_at' });
  });

  test('shows markup in its description as text', async () => {
    const { checkout } = await openSandbox();
    const { url } = await checkout({}, '<script>alert(1)</script>');
    const html = await (await fetch(url ?? '')).text();
    expect(html).toContain('&lt;script');
    expect(html).not.toContain('<script');
  });
});

describe('a refund', () => {
  test('can repeat until the charge is used up, and a failed one frees its amount', async () => {
    const { stripe, control, paid } = await openSandbox();
    const payment_intent = await paid();
    const refund = (amount?: number) =>
      stripe.refunds.create({ payment_intent, amount, metadata: { refundId: 'f1' } });

    const first = await refund(500);
    await refund(500);
    await control.refundInDashboard(payment_intent, 300);
    await expect(refund(701)).rejects.toMatchObject({ code: 'amount_too_large' });
    expect((await refund()).amount).toBe(700);
    await expect(refund(1)).rejects.toMatchObject({ code: 'charge_already_refunded' });
    await control.setRefundStatus(first.id, 'failed');
    expect((await refund()).amount).toBe(500);

    expect((await control.books()).refunds.slice(0, 3)).toMatchObject([
      { reservationId: 'r1', refundId: 'f1', amount: 500, status: 'failed' },
      { reservationId: 'r1', refundId: 'f1', amount: 500, status: 'succeeded' },
      { reservationId: 'r1', refundId: null, amount: 300, status: 'succeeded' },
    ]);
  });

  test('is listed with those of its own intent, page by page', async () => {
    const { stripe, paid } = await openSandbox();
    const [ours, theirs] = [await paid('r1'), await paid('r2')];
    for (const amount of [1, 2, 3]) {
      await stripe.refunds.create({ payment_intent: theirs, amount: 100 });
      await stripe.refunds.create({ payment_intent: ours, amount });
    }
    const listed = await stripe.refunds
      .list({ payment_intent: ours, limit: 2 })
      .autoPagingToArray({ limit: 100 });
    expect(listed.map(({ amount }) => amount)).toEqual([3, 2, 1]);
  });

  test('stays pending, when the plan says so, until its status is set', async () => {
    const { stripe, control, paid } = await openSandbox();
    await control.setFaults({ pendingRefunds: true });
    const { id, status } = await stripe.refunds.create({ payment_intent: await paid() });
    expect(status).toBe('pending');

    await control.setRefundStatus(id, 'succeeded');
    expect((await stripe.refunds.retrieve(id)).status).toBe('succeeded');
  });

  test('is refused for an unpaid intent, and for a disputed one until the dispute is won', async () => {
    const { stripe, control, intent, paid } = await openSandbox();
    await expect(stripe.refunds.create({ payment_intent: (await intent()).id })).rejects.toThrow(
      'no successful',
    );

    const payment_intent = await paid();
    const { id } = await control.openDispute(payment_intent);
    expect((await stripe.disputes.list({ payment_intent })).data).toMatchObject([
      { id, status: 'needs_response' },
    ]);
    await expect(stripe.refunds.create({ payment_intent })).rejects.toMatchObject({
      code: 'charge_disputed',
    });

    await control.closeDispute(id, 'won');
    expect((await stripe.refunds.create({ payment_intent })).status).toBe('succeeded');
  });
});

test('a planted charge is listed like any other, and the books can be narrowed to one reservation', async () => {
  const { stripe, control, paid } = await openSandbox();
  const intentId = await paid();
  const stray = await control.plantCharge({ amount: 999, currency: 'EUR' });

  expect((await stripe.charges.list()).data).toMatchObject([
    { id: stray.id, amount_captured: 999, currency: 'eur' },
    { payment_intent: intentId, metadata: { reservationId: 'r1' } },
  ]);
  expect((await control.books({ reservationId: 'r1' })).charges).toMatchObject([{ intentId }]);
});
