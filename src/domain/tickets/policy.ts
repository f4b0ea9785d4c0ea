import { z } from 'zod';
import type { Database } from '../db/schema.js';
import { AmountMinor, Currency, line, word } from '../input/fields.js';

const PerCurrency = z.record(Currency, AmountMinor).meta({ example: { EUR: 10000 } });

export const TicketPolicy = z
  .strictObject({
    twoApproversAboveMinor: PerCurrency.default({}),
    onTimeout: word(['escalate', 'reject', 'approve']).default('escalate'),
    owner: line(100).optional().meta({ description: 'The person who answers for automatic approvals.' }),
    autoApproveCapMinor: PerCurrency.optional(),
  })
  .superRefine(({ onTimeout, owner, autoApproveCapMinor = {} }, context) => {
    if (onTimeout !== 'approve') return;
    const message = 'is required when onTimeout is "approve"';
    if (!owner) context.addIssue({ code: 'custom', path: ['owner'], message });
    if (Object.keys(autoApproveCapMinor).length === 0) {
      context.addIssue({ code: 'custom', path: ['autoApproveCapMinor'], message });
    }
  });
export type TicketPolicy = z.infer<typeof TicketPolicy>;

export async function readTicketPolicy(db: Database): Promise<TicketPolicy> {
  return (await db.selectFrom('ticketPolicy').select('policy').executeTakeFirstOrThrow()).policy;
}

/** Applies to tickets opened from now on: each ticket keeps the policy that it was opened under. */
export async function saveTicketPolicy(db: Database, policy: TicketPolicy): Promise<TicketPolicy> {
  await db.updateTable('ticketPolicy').set({ policy }).execute();
  return policy;
}

/** `totalMinor` counts the reservation's other tickets, so a refund cannot be split to slip under the threshold. */
export function approvalsNeeded(policy: TicketPolicy, totalMinor: number, currency: string | null): 1 | 2 {
  const threshold = currency === null ? undefined : policy.twoApproversAboveMinor[currency];
  return threshold !== undefined && totalMinor > threshold ? 2 : 1;
}

/** A currency without a cap has a cap of nothing. */
export function isWithinCap(policy: TicketPolicy, totalMinor: number, currency: string | null): boolean {
  return totalMinor <= (policy.autoApproveCapMinor?.[currency ?? ''] ?? 0);
}
