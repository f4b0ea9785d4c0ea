import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { SandboxClient } from '../../sandbox/client.js';
import { PRICE_MINOR, type Approver, type Callers } from './callers.js';
import type { ShownReservation } from './checker/evidence.js';
import type { Dice } from './dice.js';

export interface Cast {
  callers: Callers;
  sandbox: SandboxClient;
  managers: [Approver, Approver];
  finance: Approver;
  /** This story's own. */
  dice: Dice;
}

export const SMALL_LOT = 'small';
/** Over half the price: a smaller refund that meets a stored 500 waits for a person, and would not settle. */
export const ONE_APPROVER_UP_TO_MINOR = 1000;

/** What drivers and staff get up to. Each story makes one booking, and none assumes how it turns out. */
export const STORIES: Record<string, (cast: Cast) => Promise<unknown>> = {
  paysByCard: ({ callers }) => callers.book({ hasEmail: true }),
  isDeclined: ({ callers }) => callers.book({ payment: 'declined' }),
  isDeclinedAfterLeaving: ({ callers }) => callers.book({ payment: 'declined', isAsync: true }),
  paysWith3DSecure: async (cast) => payOnPage(cast, await arrive(cast, 'secure')),
  paysAtCheckout: async (cast) => payOnPage(cast, await arrive(cast, 'checkout')),
  neverPays: ({ callers }) => callers.book({ payment: 'checkout' }),

  async cancelsAsTheCardIsCharged({ callers, dice }) {
    const { id } = await callers.book({ isAsync: true });
    await sleep(dice.between(0, 500));
    await callers.cancel(id);
  },

  async cancelsTwiceAfterPaying(cast) {
    const { id } = await arrive(cast, 'card');
    await Promise.all([cast.callers.cancel(id), cast.callers.cancel(id)]);
  },

  async cancelsWhilePayingAtCheckout(cast) {
    const shown = await arrive(cast, 'checkout');
    await Promise.all([cast.callers.cancel(shown.id), payOnPage(cast, shown)]);
  },

  async paysAtTheGateAsTheCardIsCharged({ callers, dice }) {
    const { id } = await callers.book({ isAsync: true });
    await sleep(dice.between(0, 500));
    await callers.payAtGate(id);
  },

  async paysByTransferThatIsReportedTwice({ callers }) {
    const { id } = await callers.book({ payment: 'external', isAsync: true });
    const messageId = randomUUID();
    await Promise.all([callers.postPayment(id, messageId), callers.postPayment(id, messageId)]);
  },

  async paysByTransferWithAWrongKeyFirst(cast) {
    const { id } = await arrive(cast, 'external');
    await cast.callers.postPayment(randomUUID());
    await cast.callers.postPayment(id);
  },

  async paysByTransferAfterCancelling(cast) {
    const { id } = await arrive(cast, 'external');
    await cast.callers.cancel(id);
    await cast.callers.postPayment(id);
  },

  async fightsForTheLastSpot({ callers, dice }) {
    const shown = await callers.tryToBook({ stay: callers.stay(SMALL_LOT, dice.between(0, 5)) });
    if (shown && dice.between(0, 1) === 0) await callers.cancel(shown.id);
  },

  asksForARefundOnWhichManagersDisagree: (cast) =>
    askForRefund(cast, ONE_APPROVER_UP_TO_MINOR, (id) =>
      Promise.all([
        cast.callers.decide(id, cast.managers[0], 'approved'),
        cast.callers.decide(id, cast.managers[1], 'rejected'),
      ]),
    ),

  asksForARefundThatNeedsTwoApprovers: (cast) =>
    askForRefund(cast, PRICE_MINOR, (id) => bothApprove(cast, id)),

  asksForARefundAndCancelsAsItIsApproved: (cast) =>
    askForRefund(cast, PRICE_MINOR, (id, reservationId) =>
      Promise.all([bothApprove(cast, id), cast.callers.cancel(reservationId)]),
    ),

  asksForARefundThatNobodyDecides: (cast) => askForRefund(cast, PRICE_MINOR, () => Promise.resolve()),
};

async function arrive(
  { callers }: Cast,
  payment: 'card' | 'secure' | 'checkout' | 'external',
): Promise<ShownReservation> {
  return callers.untilAtRest(await callers.book({ payment }));
}

async function payOnPage({ sandbox }: Cast, { paymentUrl }: ShownReservation): Promise<void> {
  if (paymentUrl) await sandbox.pay(paymentUrl);
}

async function askForRefund(
  cast: Cast,
  refundMinor: number,
  answer: (ticketId: string, reservationId: string) => Promise<unknown>,
): Promise<void> {
  const { id, status } = await arrive(cast, 'card');
  if (status !== 'COMPLETED') return;
  const ticket = await cast.callers.openTicket(id, refundMinor);
  await sleep(cast.dice.between(0, 2000));
  await answer(ticket.id, id);
}

function bothApprove({ callers, managers, finance }: Cast, ticketId: string): Promise<unknown> {
  return Promise.all(
    [managers[0], finance].map((approver) => callers.decide(ticketId, approver, 'approved')),
  );
}
