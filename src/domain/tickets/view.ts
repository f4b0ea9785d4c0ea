import { sql, type SelectQueryBuilder } from 'kysely';
import { z } from 'zod';
import type { Database, Schema, Ticket } from '../db/schema.js';
import { Id, word } from '../input/fields.js';
import { PageRequest, readPage, type Page } from '../page.js';
import { notFound } from '../refusal.js';
import { Execution, openWaitOn, waitingFor, type OpenWait, type StepStatus } from '../waits/execution.js';
import { CATEGORIES } from './classify.js';
import { approvalWaitId, isOpen } from './ticket.js';

const STATUSES = ['AWAITING_APPROVAL', 'ESCALATED', 'APPROVED', 'REJECTED', 'EXPIRED'] as const;

export const TicketView = z
  .object({
    id: z.string(),
    status: z.enum(STATUSES),
    subject: z.string(),
    description: z.string().nullable(),
    customer: z.object({ phone: z.string().nullable(), email: z.string().nullable() }),
    reservationId: z.string().nullable(),
    refundMinor: z.number().int(),
    currency: z.string().nullable(),
    category: z.enum(CATEGORIES).nullable(),
    priority: z.enum(['high', 'normal']).nullable(),
    approvalsNeeded: z.number().int(),
    openedBy: z.string(),
    decision: z.enum(['approved', 'rejected', 'auto-approved', 'auto-rejected']).optional(),
    approver: z.string().optional(),
    grantedMinor: z.number().int().optional().meta({ description: 'What the approval really refunds.' }),
    shortfallReason: z
      .enum(['disputed', 'nothing_left'])
      .optional()
      .meta({ description: 'Why less than was asked is refunded, or would be if approved now.' }),
    createdAt: z.date(),
    execution: Execution,
  })
  .meta({ id: 'Ticket' });
export type TicketView = z.infer<typeof TicketView>;

export const TicketQuery = PageRequest.extend({
  status: word(['open', ...STATUSES]).optional(),
  reservationId: Id.optional(),
});
export type TicketQuery = z.infer<typeof TicketQuery>;

type ViewRow = Ticket & { wait: OpenWait | null; isDisputed: boolean };

export async function viewTicket(db: Database, id: string): Promise<TicketView> {
  const row = await selectViews(db).where('id', '=', id).executeTakeFirst();
  if (!row) throw notFound('ticket');
  return present(row);
}

export function listTickets(db: Database, query: TicketQuery): Promise<Page<TicketView>> {
  const { status, reservationId } = query;
  let tickets = selectViews(db);
  if (status === 'open') tickets = tickets.where('finishedAt', 'is', null).where('decidedAt', 'is', null);
  else if (status) tickets = tickets.where('status', '=', status);
  if (reservationId) tickets = tickets.where('reservationId', '=', reservationId);
  return readPage(tickets, query, present);
}

function selectViews(db: Database): SelectQueryBuilder<Schema, 'tickets', ViewRow> {
  return db
    .selectFrom('tickets')
    .selectAll()
    .select([
      openWaitOn('tickets.id').as('wait'),
      sql<boolean>`coalesce((select disputed_minor > 0 from reservations r where r.id = tickets.reservation_id), false)`.as(
        'isDisputed',
      ),
    ]);
}

function present(row: ViewRow): TicketView {
  const isBlocked = row.isDisputed && mayRefund(row) && row.grantedMinor === null;
  return {
    id: row.id,
    status: row.status,
    subject: row.subject,
    description: row.description,
    customer: { phone: row.phone, email: row.email },
    reservationId: row.reservationId,
    refundMinor: row.refundMinor,
    currency: row.currency,
    category: row.category,
    priority: row.priority,
    approvalsNeeded: row.approvalsNeeded,
    openedBy: row.openedBy,
    decision: row.decision ?? undefined,
    approver: row.approver ?? undefined,
    grantedMinor: row.grantedMinor ?? undefined,
    shortfallReason: isBlocked ? 'disputed' : (row.shortfallReason ?? undefined),
    createdAt: row.createdAt,
    execution: executionOf(row),
  };
}

function mayRefund(ticket: Ticket): boolean {
  return ticket.refundMinor > 0 && (isOpen(ticket) || ticket.status === 'APPROVED');
}

function executionOf(row: ViewRow): Execution {
  const isSuspended = row.wait !== null && row.notifiedAt !== null;
  const isEscalated = row.waitId === approvalWaitId(row.id, 'escalation');
  const round = roundStatus(row, isSuspended);
  const doneIf = (isDone: unknown): StepStatus => (isDone ? 'COMPLETED' : 'PENDING');

  const steps: Execution['steps'] = [
    { name: 'classify', status: doneIf(row.category) },
    {
      name: 'notify',
      status: row.notifiedAt || isEscalated ? 'COMPLETED' : isOpen(row) ? 'PENDING' : 'SKIPPED',
    },
    { name: 'approval', status: isEscalated ? 'FAILED' : round },
    ...(isEscalated ? [{ name: 'escalation', status: round } as const] : []),
    { name: 'refund', status: mayRefund(row) ? doneIf(row.grantedMinor !== null) : 'SKIPPED' },
    { name: 'confirm', status: doneIf(row.finishedAt) },
  ];
  const current = isSuspended ? undefined : steps.find(({ status }) => status === 'PENDING');
  if (current) current.status = 'RUNNING';
  const status = row.finishedAt ? 'COMPLETED' : isSuspended ? 'SUSPENDED' : 'RUNNING';
  return { status, waitingFor: waitingFor(row.wait), steps };
}

function roundStatus(ticket: Ticket, isSuspended: boolean): StepStatus {
  if (isOpen(ticket)) return isSuspended ? 'SUSPENDED' : 'PENDING';
  return ticket.status === 'EXPIRED' ? 'FAILED' : 'COMPLETED';
}
