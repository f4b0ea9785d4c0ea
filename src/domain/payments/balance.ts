import type { Reservation } from '../db/schema.js';

export type Balance = Pick<
  Reservation,
  'costMinor' | 'paidMinor' | 'refundedMinor' | 'refundingMinor' | 'disputedMinor'
>;

/** Received, and neither returned nor on its way back. */
export function keptMinor({ paidMinor, refundedMinor, refundingMinor }: Balance): number {
  return paidMinor - refundedMinor - refundingMinor;
}

/** A dispute is settled with the bank, so it makes nothing due at the gate. */
export function dueMinor(balance: Balance): number {
  return Math.max(0, balance.costMinor - keptMinor(balance));
}

/** Disputed money has been taken from us already: refunding it would pay twice. */
export function refundableMinor(balance: Balance): number {
  return Math.max(0, keptMinor(balance) - balance.disputedMinor);
}

export function surplusMinor(balance: Balance): number {
  return Math.max(0, refundableMinor(balance) - balance.costMinor);
}
