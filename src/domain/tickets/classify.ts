export const CATEGORIES = ['billing', 'refund', 'access', 'general'] as const;
export type Category = (typeof CATEGORIES)[number];
export type Priority = 'high' | 'normal';

export interface Classification {
  category: Category;
  priority: Priority;
}

const CHARGED_WRONGLY = /\b(twice|double[- ]?charg\w*|overcharg\w*|duplicate|chargeback|fraud\w*)\b/i;
const COULD_NOT_PARK = /\b(gate|barrier|blocked|occupied|locked|towed|stuck)\b/i;
const WANTS_MONEY_BACK = /\b(refund\w*|money back|reimburs\w*)\b/i;

/** Sorts a ticket for its approvers' inbox. It never decides one. */
export function classify(ticket: {
  subject: string;
  description: string | null;
  refundMinor: number;
  approvalsNeeded: number;
}): Classification {
  const text = `${ticket.subject} ${ticket.description ?? ''}`;
  if (CHARGED_WRONGLY.test(text)) return { category: 'billing', priority: 'high' };
  const isAboutAccess = COULD_NOT_PARK.test(text);
  const priority = isAboutAccess || ticket.approvalsNeeded > 1 ? 'high' : 'normal';
  if (ticket.refundMinor > 0 || WANTS_MONEY_BACK.test(text)) return { category: 'refund', priority };
  return { category: isAboutAccess ? 'access' : 'general', priority };
}
