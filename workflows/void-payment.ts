import { voidAttempt } from './steps.js';

/** Makes a payment attempt unpayable. If it turns out to have been paid, the surplus is refunded. */
export async function voidPayment(attemptId: string): Promise<void> {
  await voidAttempt(attemptId);
}
