import { z } from 'zod';
import { exportLedger, LedgerFilter, LedgerQuery, listLedger } from '../../../domain/books/export.js';
import type { Store } from '../../../domain/store.js';
import { endpoint, pageOf, type Endpoint } from '../endpoint.js';

const LedgerLine = z.object({
  id: z.string(),
  at: z.date(),
  kind: z.enum(['payment', 'refund', 'refund_reversal', 'repayment', 'dispute', 'dispute_reversal']),
  method: z.enum(['gateway', 'external', 'cash', 'upi', 'by_hand']),
  amountMinor: z.int().meta({ description: 'Positive when money comes in.' }),
  currency: z.string(),
  reservationId: z.string(),
  paymentId: z.string(),
  code: z.string(),
  lotId: z.string(),
  plate: z.string().nullable(),
  reference: z.string().nullable(),
  actor: z.string(),
});

export function ledgerEndpoints({ db }: Store): Endpoint[] {
  return [
    endpoint({
      method: 'get',
      path: '/v1/ledger',
      summary: 'List movements of money, newest first',
      permission: 'readBooks',
      query: LedgerQuery,
      answers: { 200: pageOf(LedgerLine) },
      refusals: ['not_found'],
      handle: ({ query }) => listLedger(db, query),
    }),
    endpoint({
      method: 'get',
      path: '/v1/ledger.csv',
      summary: 'Export movements of money for a spreadsheet, oldest first',
      permission: 'readBooks',
      query: LedgerFilter,
      answers: { 200: 'text/csv' },
      refusals: ['not_found'],
      handle: ({ query, response }) => exportLedger(db, query, () => response.attachment('ledger.csv')),
    }),
  ];
}
