import { closePaymentLink, sendPaymentLink } from './steps.js';
import { waitForAnswer } from './wait.js';

/** Collects a pay-at-gate booking's money later, by a link sent once the gateway is back. */
export async function collectByLink(id: string): Promise<void> {
  const wait = await sendPaymentLink(id);
  if (wait) await waitForAnswer(wait);
  await closePaymentLink(id);
}
