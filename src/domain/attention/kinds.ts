export const ATTENTION_ACTIONS = ['recheck', 'retry', 'resend', 'settle'] as const;
export type AttentionAction = (typeof ATTENTION_ACTIONS)[number];

/** Every kind of item, and what a person may safely do about it. `docs/runbook.md` has an entry for each. */
export const ACTIONS_BY_KIND = {
  overdue: ['retry'],
  payment_unknown: ['recheck'],
  amount_due: ['retry', 'settle'],
  link_failed: ['settle'],
  refund_overdue: ['recheck', 'retry'],
  refund_unclear: ['recheck', 'retry'],
  refund_failed: ['retry', 'settle'],
  repay_by_hand: ['settle'],
  dispute: ['recheck', 'settle'],
  unmatched_money: ['settle'],
  message_parked: ['resend', 'settle'],
  outbox_backlog: ['retry'],
  no_approver: ['settle'],
  ticket_expired: ['settle'],
  refund_shortfall: ['settle'],
  audit_difference: ['recheck', 'settle'],
} as const satisfies Record<string, readonly AttentionAction[]>;

export type AttentionKind = keyof typeof ACTIONS_BY_KIND;

export const ATTENTION_KINDS = Object.keys(ACTIONS_BY_KIND) as [AttentionKind, ...AttentionKind[]];
