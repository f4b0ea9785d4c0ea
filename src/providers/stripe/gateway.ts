import Stripe from 'stripe';
import type {
  GatewayCharge,
  GatewayDispute,
  GatewayPayment,
  GatewayRefund,
} from '../../domain/payments/gateway-facts.js';
import { withDeadline } from '../calls.js';
import { toStripeMoney } from './amounts.js';
import { answerTo, createUnpaid, isStale } from './answers.js';
import {
  badCardOrAmount,
  failureAboutObject,
  failureOf,
  isRefusal,
  notRefundable,
  type RejectionRule,
} from './errors.js';
import {
  chargeOf,
  disputeOf,
  idOf,
  paymentOfCheckout,
  paymentOfIntent,
  refundOf,
  tookMoney,
} from './facts.js';
import { auditParams, cursorAfter, everyPage, type Page, type PageQuery } from './pages.js';

/** Holdfast's calls to Stripe. Each throws only a `ProviderOutage` or a `ProviderRejection`. */
export class StripeGateway {
  readonly livemode: boolean;
  private readonly stripe: Stripe;
  private readonly timeoutMs: number;

  constructor({ secretKey, apiUrl, timeoutMs }: StripeOptions) {
    this.livemode = /^[a-z]+_live_/.test(secretKey);
    this.timeoutMs = timeoutMs;
    this.stripe = new Stripe(secretKey, {
      maxNetworkRetries: 0,
      telemetry: false,
      timeout: timeoutMs,
      ...(apiUrl ? addressOf(new URL(apiUrl)) : {}),
    });
  }

  /** Moves no money, so a duplicate is a harmless orphan. */
  createIntent(order: PaymentOrder & { token: string }): Promise<GatewayPayment> {
    const { attemptId, reservationId } = order;
    return this.call(async () => {
      const intent = await createUnpaid(`${attemptId}:create`, (options) =>
        this.stripe.paymentIntents.create(
          {
            ...toStripeMoney(order.amountMinor, order.currency),
            payment_method: order.token,
            allowed_payment_method_types: ['card'],
            metadata: { attemptId, reservationId },
          },
          options,
        ),
      );
      return paymentOfIntent(intent);
    }, badCardOrAmount);
  }

  /** Takes the money. A decline is an answer, not a failure. */
  confirmIntent(order: { attemptId: string; intentId: string; returnUrl: string }): Promise<GatewayPayment> {
    const { attemptId, intentId, returnUrl } = order;
    return this.call(async () => {
      try {
        const intent = await answerTo(
          this.stripe.paymentIntents.confirm(
            intentId,
            { return_url: returnUrl },
            { idempotencyKey: `${attemptId}:confirm` },
          ),
        );
        return isStale(intent) ? await this.retrieve(intentId) : paymentOfIntent(intent);
      } catch (error) {
        if (!isRefusal(error)) throw error;
        // A refusal says nothing about an earlier request whose answer was lost. The intent does.
        const payment = await this.retrieve(intentId);
        if (payment.state === 'unconfirmed') throw error;
        return payment;
      }
    }, badCardOrAmount);
  }

  /** Sets no `expires_at`: a retry must send the same parameters. Holdfast closes the checkout itself. */
  openCheckout(order: PaymentOrder & { description: string; returnUrl: string }): Promise<GatewayPayment> {
    const { attemptId, reservationId, description, returnUrl } = order;
    return this.call(async () => {
      const { amount, currency } = toStripeMoney(order.amountMinor, order.currency);
      const metadata = { attemptId, reservationId };
      const session = await createUnpaid(`${attemptId}:checkout`, (options) =>
        this.stripe.checkout.sessions.create(
          {
            mode: 'payment',
            allowed_payment_method_types: ['card'],
            line_items: [
              {
                quantity: 1,
                price_data: { currency, unit_amount: amount, product_data: { name: description } },
              },
            ],
            success_url: returnUrl,
            cancel_url: returnUrl,
            metadata,
            payment_intent_data: { metadata },
          },
          options,
        ),
      );
      return isStale(session) ? this.retrieve(session.id) : paymentOfCheckout(session);
    }, badCardOrAmount);
  }

  fetchPayment(gatewayId: string): Promise<GatewayPayment> {
    return this.callAboutObject(() => this.retrieve(gatewayId));
  }

  /** Answers `void`, or `paid` or `processing` if it came too late. */
  voidPayment(gatewayId: string): Promise<GatewayPayment> {
    return this.callAboutObject(async () => {
      try {
        // No fixed key: voiding twice is harmless, and a key could replay a stored error for a day.
        return isCheckout(gatewayId)
          ? paymentOfCheckout(await answerTo(this.stripe.checkout.sessions.expire(gatewayId)))
          : paymentOfIntent(await answerTo(this.stripe.paymentIntents.cancel(gatewayId)));
      } catch (error) {
        if (!isRefusal(error)) throw error;
        const payment = await this.retrieve(gatewayId);
        if (!['void', 'paid', 'processing'].includes(payment.state)) throw error;
        return payment;
      }
    });
  }

  createRefund(order: RefundOrder): Promise<GatewayRefund> {
    const { refundId, idempotencyKey, reservationId, intentId } = order;
    return this.callAboutObject(async (isLate) => {
      const { amount } = toStripeMoney(order.amountMinor, order.currency);
      const refund = await answerTo(
        this.stripe.refunds.create(
          { payment_intent: intentId, amount, metadata: { refundId, reservationId } },
          { idempotencyKey },
        ),
      );
      if (!isStale(refund)) return refundOf(refund);
      const current = await this.refundsOf(intentId, isLate).catch((error: unknown) => {
        // The refund exists, so a failure to read it back is never a rejection.
        throw failureAboutObject(error);
      });
      return refundOf(current.find(({ id }) => id === refund.id) ?? refund);
    }, notRefundable);
  }

  listRefunds(intentId: string): Promise<GatewayRefund[]> {
    return this.callAboutObject(async (isLate) => (await this.refundsOf(intentId, isLate)).map(refundOf));
  }

  listDisputes(intentId: string): Promise<GatewayDispute[]> {
    return this.callAboutObject(async (isLate) => {
      const disputes = await everyPage(
        (page) => this.stripe.disputes.list({ payment_intent: intentId, ...page }),
        isLate,
      );
      return disputes.map((dispute) => disputeOf(dispute, intentId));
    });
  }

  /** Newest first. Failed tries are left out, so a page can be empty and still have a `next`. */
  chargesPage(query: PageQuery): Promise<Page<GatewayCharge>> {
    return this.call(async () => {
      const list = await answerTo(this.stripe.charges.list(auditParams(query)));
      return { items: list.data.filter(tookMoney).map(chargeOf), next: cursorAfter(list) };
    });
  }

  refundsPage(query: PageQuery): Promise<Page<GatewayRefund>> {
    return this.call(async () => {
      const list = await answerTo(this.stripe.refunds.list(auditParams(query)));
      return { items: list.data.map(refundOf), next: cursorAfter(list) };
    });
  }

  disputesPage(query: PageQuery): Promise<Page<GatewayDispute & { currency: string }>> {
    return this.call(async () => {
      const list = await answerTo(this.stripe.disputes.list(auditParams(query)));
      const items = list.data.map((dispute) => ({
        ...disputeOf(dispute, idOf(dispute.payment_intent) ?? dispute.id),
        currency: dispute.currency.toUpperCase(),
      }));
      return { items, next: cursorAfter(list) };
    });
  }

  private async retrieve(gatewayId: string): Promise<GatewayPayment> {
    return isCheckout(gatewayId)
      ? paymentOfCheckout(await answerTo(this.stripe.checkout.sessions.retrieve(gatewayId)))
      : paymentOfIntent(await answerTo(this.stripe.paymentIntents.retrieve(gatewayId)));
  }

  private refundsOf(intentId: string, isLate: () => boolean): Promise<Stripe.Refund[]> {
    return everyPage((page) => this.stripe.refunds.list({ payment_intent: intentId, ...page }), isLate);
  }

  private callAboutObject<T>(
    work: (isLate: () => boolean) => Promise<T>,
    isRejection?: RejectionRule,
  ): Promise<T> {
    return this.call(work, isRejection, failureAboutObject);
  }

  private async call<T>(
    work: (isLate: () => boolean) => Promise<T>,
    isRejection?: RejectionRule,
    toFailure = failureOf,
  ): Promise<T> {
    try {
      return await withDeadline('Stripe', this.timeoutMs, work);
    } catch (error) {
      throw toFailure(error, isRejection);
    }
  }
}

export interface StripeOptions {
  secretKey: string;
  /** Only its scheme, host and port are used. */
  apiUrl?: string | undefined;
  timeoutMs: number;
}

export interface PaymentOrder {
  attemptId: string;
  reservationId: string;
  amountMinor: number;
  currency: string;
}

export interface RefundOrder extends Omit<PaymentOrder, 'attemptId'> {
  refundId: string;
  idempotencyKey: string;
  intentId: string;
}

function isCheckout(gatewayId: string): boolean {
  return gatewayId.startsWith('cs_');
}

function addressOf(url: URL): { protocol: 'http' | 'https'; host: string; port: number } {
  const protocol = url.protocol === 'http:' ? 'http' : 'https';
  const port = Number(url.port) || (protocol === 'http' ? 80 : 443);
  return { protocol, host: url.hostname.replace(/^\[|]$/g, ''), port };
}
