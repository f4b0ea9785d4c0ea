import type { Verdict } from '../src/domain/tickets/steps.js';
import {
  actOnDecision,
  applyTimeoutPolicy,
  classifyTicket,
  confirmToCustomer,
  notifyApprovers,
  remindApprovers,
} from './steps.js';
import { waitForAnswer } from './wait.js';

/** Classify → ask the approvers → wait → act on the decision → tell the customer. */
export async function ticketApproval(id: string): Promise<Verdict> {
  await classifyTicket(id);
  const verdict = await obtainVerdict(id);
  await actOnDecision(id, verdict);
  await confirmToCustomer(id);
  return verdict;
}

async function obtainVerdict(id: string): Promise<Verdict> {
  const wait = await notifyApprovers(id);
  const { status, answers } = await waitForAnswer(wait, { halfway: () => remindApprovers(id, wait.id) });
  if (status === 'ANSWERED') {
    return answers.every(({ data }) => data.decision === 'approved') ? 'approved' : 'rejected';
  }
  // What silence means is the business's choice, frozen on the ticket.
  const outcome = await applyTimeoutPolicy(id, wait.id);
  return outcome === 'escalated' ? obtainVerdict(id) : outcome;
}
