import { proxyActivities, proxyLocalActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';
import { DATABASE_STEP, FIRST_CHARGE, GATEWAY_STEP } from '../activities/options.js';

// A round trip to the engine costs more than any of these steps, so they run as local activities.
export const {
  holdSpot,
  confirmReservation,
  cancelUnlessConfirmed,
  undoCharge,
  releaseSpot,
  closeWait,
  classifyTicket,
  notifyApprovers,
  remindApprovers,
  applyTimeoutPolicy,
  confirmToCustomer,
} = proxyLocalActivities<Activities>(DATABASE_STEP);

export const { requestPayment } = proxyLocalActivities<Activities>(FIRST_CHARGE);

// These may retry for days. As regular activities they do so without holding a worker or growing the history.
export const { reconcilePayment, voidAttempt, payRefund, sendPaymentLink, closePaymentLink, actOnDecision } =
  proxyActivities<Activities>(GATEWAY_STEP);
