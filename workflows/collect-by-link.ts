import { closePaymentLink, sendPaymentLink } from './steps.js';
import { waitForAnswer } from './wait.js';

/** Collects a pay-at-gate booking's money later, by a link sent once the gateway is back. */
export async function collectByLink(id: string): Promise<void> {
  for (let wait = await sendPaymentLink(id); wait; wait = await sendPaymentLink(id)) {
    // Money that comes another way withdraws the link. If some is still due, a new link asks for that.
    if ((await waitForAnswer(wait)).status !== 'WITHDRAWN') await closePaymentLink(id, wait.id);
  }
}
