import { describe, expect, test } from 'vitest';
import type { Evidence, ShownExecution, ShownReservation } from '../../src/app/chaos/checker/evidence.js';
import { check, RULES } from '../../src/app/chaos/checker/index.js';
import { judge } from '../../src/app/chaos/report.js';
import { formatReport } from '../../src/app/chaos/table.js';
import type { Books } from '../../src/sandbox/types.js';

const at = (hour: number) => `2030-05-01T${String(hour).padStart(2, '0')}:00:00.000Z`;
const stay = (from: number, to: number) => ({ lotId: 'main', startsAt: at(from), endsAt: at(to) });
const finished = (confirm: 'COMPLETED' | 'SKIPPED'): ShownExecution => ({
  status: 'COMPLETED',
  steps: [{ name: 'confirm', status: confirm }],
  waitingFor: [],
});

function reservation(id: string, fields: Partial<ShownReservation>): ShownReservation {
  return {
    id,
    status: 'COMPLETED',
    ...stay(9, 12),
    spot: 'A1',
    driver: { phone: `phone-${id}`, email: null },
    amountMinor: 1500,
    paidMinor: 1500,
    refundedMinor: 0,
    refundingMinor: 0,
    dueMinor: 0,
    execution: finished('COMPLETED'),
    ...fields,
  };
}

let records = 0;
const money = (reservationId: string, amount: number) => ({
  id: `record-${++records}`,
  intentId: `pi_${reservationId}`,
  reservationId,
  amount,
  currency: 'eur',
});
const charge = (id: string, idempotencyKey = `key-${id}`) => ({ ...money(id, 1500), idempotencyKey });
const refund = (id: string, amount: number) =>
  ({ ...money(id, amount), refundId: `rf-${id}`, status: 'succeeded' }) as Books['refunds'][number];
const text = (id: string, body: string) =>
  ({ id: `record-${++records}`, channel: 'sms', to: `phone-${id}`, body, sentAt: at(1) }) as const;
const mail = (messageId: string) =>
  ({ ...text('', 'Parking confirmed.'), channel: 'email', to: 'driver@example.com', messageId }) as const;
const event = (messageId: string, key: string, matched: string[], duplicate = false) => ({
  messageId,
  key,
  amountMinor: 1500,
  matched,
  duplicate,
});

/** A day on which everything went right, with every kind of ending. */
function soundDay() {
  const paid = reservation('paid', {
    refundedMinor: 500,
    driver: { phone: 'phone-paid', email: 'driver@example.com' },
  });
  const transfer = reservation('transfer', stay(12, 15));
  const gate = reservation('gate', { spot: 'A2', status: 'PAY_AT_GATE', paidMinor: 0, dueMinor: 1500 });
  const cancelled = reservation('cancelled', {
    ...stay(12, 15),
    spot: 'A2',
    status: 'CANCELLED',
    reason: 'cancelled',
    refundedMinor: 1500,
  });
  const late = reservation('late', {
    status: 'CANCELLED',
    reason: 'payment_expired',
    refundingMinor: 1500,
    execution: finished('SKIPPED'),
  });
  const ticket: Evidence['tickets'][number] = {
    id: 'ticket-1',
    status: 'APPROVED',
    approver: 'first',
    reservationId: 'paid',
    refundMinor: 500,
    customer: { phone: 'phone-paid', email: null },
    execution: finished('COMPLETED'),
  };
  const evidence: Evidence = {
    reservations: [paid, transfer, gate, cancelled, late],
    tickets: [ticket],
    answeredBy: { 'ticket-1': ['first'] },
    books: {
      charges: [charge('paid'), charge('cancelled')],
      refunds: [refund('paid', 500), refund('cancelled', 1500)],
      confirms: [],
      messages: [
        text('paid', 'Parking confirmed.'),
        text('paid', 'Your request ticket-1 was approved.'),
        mail('<one>'),
        mail('<one>'),
        text('transfer', 'Parking confirmed.'),
        text('gate', 'Parking booked. Please pay at the gate.'),
        text('cancelled', 'Parking confirmed.'),
        text('cancelled', 'Parking booking is cancelled.'),
        text('late', 'Parking booking is cancelled: it was not paid in time.'),
      ],
    },
    attention: [
      { kind: 'repay_by_hand', reservationId: 'late', ticketId: null, amountMinor: 1500 },
      { kind: 'unmatched_money', reservationId: null, ticketId: null, amountMinor: 1500 },
    ],
    spots: { main: ['A1', 'A2'] },
    availability: [
      { ...stay(9, 12), free: 0 },
      { ...stay(12, 15), free: 1 },
    ],
    told: {
      bookings: [{ ...paid }, { ...gate }, { ...cancelled, status: 'COMPLETED' }],
      soldOut: [{ ...stay(13, 14), released: [] }],
      leftEarly: ['late'],
      cancellations: ['cancelled'],
      gatePayments: [],
      events: [
        event('m1', 'transfer', ['transfer']),
        event('m1', 'transfer', [], true),
        event('m2', 'late', []),
        event('m3', 'wrong-key', []),
      ],
      tickets: ['ticket-1'],
      decisions: [
        { ticketId: 'ticket-1', approver: 'first', isAccepted: true, status: 'APPROVED' },
        { ticketId: 'ticket-1', approver: 'second', isAccepted: false, status: 'APPROVED' },
      ],
    },
  };
  return { evidence, ...evidence, paid, transfer, gate, cancelled, late, ticket };
}

type Day = ReturnType<typeof soundDay>;

function lose({ books }: Day, to: string, wording: string) {
  books.messages = books.messages.filter((message) => message.to !== to || !message.body.includes(wording));
}

const BREACHES: Record<string, [name: string, complaint: RegExp, spoil: (day: Day) => unknown][]> = {
  'No double charge': [
    [
      'a second charge under a new key',
      /paid was charged 2/,
      (d) => d.books.charges.push(charge('paid', 'new')),
    ],
    [
      'two charges under one key',
      /key-paid was charged 2/,
      (d) => d.books.charges.push(charge('gate', 'key-paid')),
    ],
    ['two reservations for one request', /made 2 reservations/, (d) => (d.late.driver = d.gate.driver)],
  ],
  'No lost money': [
    ['a paid booking cancelled unasked', /though nobody asked/, (d) => d.told.cancellations.pop()],
    ['a charge for nobody', /belongs to no reservation/, (d) => d.books.charges.push(charge('nobody'))],
    [
      'a charge on a booking that is due at the gate',
      /gate should cost/,
      (d) => d.books.charges.push(charge('gate')),
    ],
    ['a booking completed without a charge', /paid should cost 1000/, (d) => d.books.charges.shift()],
    ['a refund that never reached the gateway', /cancelled should cost 0/, (d) => d.books.refunds.pop()],
    [
      'a refund that failed unnoticed',
      /paid should cost 1000/,
      (d) => (d.books.refunds[0]!.status = 'failed'),
    ],
    ['a refund paid twice', /rf-paid was paid 2/, (d) => d.books.refunds.push(refund('paid', 500))],
    ['a refund on a rejected ticket', /paid should cost 1500/, (d) => (d.ticket.status = 'REJECTED')],
    ['totals that differ from the gateway’s', /shows 3000 paid/, (d) => (d.paid.paidMinor = 3000)],
  ],
  'No double booking': [
    ['stays that overlap on one spot', /sold to both/, (d) => (d.transfer.startsAt = at(11))],
    ['"sold out" beside an empty spot', /A3 was free/, (d) => d.spots.main!.push('A3')],
    ['"sold out" after a release', /A2 was free/, (d) => d.told.soldOut[0]!.released.push('cancelled')],
    ['a hold that was never released', /offers 0 spots/, (d) => (d.availability[1]!.free = 0)],
  ],
  'No lost or invented message': [
    [
      'a decline that nobody heard of',
      /never got the cancellation/,
      (d) => [(d.late.reason = 'card_declined'), lose(d, 'phone-late', 'cancelled')],
    ],
    ['a cancellation before its confirmation', /after the cancellation/, (d) => d.books.messages.reverse()],
    ['a lost confirmation', /never got the booking notice/, (d) => lose(d, 'phone-transfer', 'confirmed')],
    ['a lost mail', /example.com never got/, (d) => lose(d, 'driver@example.com', 'confirmed')],
    ['a lost cancellation', /never got the cancellation/, (d) => lose(d, 'phone-late', 'cancelled')],
    ['a lost ticket outcome', /never got the "was approved"/, (d) => lose(d, 'phone-paid', 'approved')],
    ['a text sent twice', /sent 2 times/, (d) => d.books.messages.push(text('paid', 'Parking confirmed.'))],
    ['a mail repeated under a new id', /2 times/, (d) => d.books.messages.push(mail('<two>'))],
    [
      'a confirmation of nothing',
      /not true/,
      (d) => d.books.messages.push(text('late', 'Parking confirmed.')),
    ],
    ['a false cancellation', /not true/, (d) => d.books.messages.push(text('gate', 'It is cancelled.'))],
    ['the wrong outcome', /not true/, (d) => d.books.messages.push(text('paid', 'ticket-1 was rejected'))],
    ['a text to a stranger', /has no booking/, (d) => d.books.messages.push(text('stranger', 'Hello'))],
  ],
  'One wait, one answer': [
    ['a wrong key that wakes a wait', /woke gate/, (d) => d.told.events[3]!.matched.push('gate')],
    ['a duplicate taken as new', /taken as new 2/, (d) => (d.told.events[1]!.duplicate = false)],
    [
      'a wait answered twice',
      /took 2 answers/,
      (d) => d.told.events.push(event('m4', 'transfer', ['transfer'])),
    ],
    ['an outcome that changed', /was APPROVED and then REJECTED/, (d) => (d.ticket.status = 'REJECTED')],
    ['a late answer that counted', /too late/, (d) => (d.ticket.approver = 'second')],
  ],
  'Acknowledged means committed': [
    ['an accepted transfer that booked nothing', /all the same/, (d) => (d.transfer.status = 'CANCELLED')],
    [
      'a first approval of two that is gone',
      /decision of other/,
      (d) =>
        d.told.decisions.push({
          ticketId: 'ticket-1',
          approver: 'other',
          isAccepted: true,
          status: 'AWAITING_APPROVAL',
        }),
    ],
    ['a booking that is gone', /paid was acknowledged and is gone/, (d) => d.reservations.shift()],
    ['a booking on another spot', /another spot/, (d) => (d.gate.spot = 'A9')],
    ['a confirmation that was rolled back', /was COMPLETED/, (d) => (d.paid.execution = finished('SKIPPED'))],
    [
      'a booking that was taken away',
      /was PAY_AT_GATE and is CANCELLED/,
      (d) => (d.gate.status = 'CANCELLED'),
    ],
    ['a cancellation that is gone', /cancellation of/, (d) => (d.cancelled.status = 'COMPLETED')],
    ['a transfer that is gone', /payment for transfer/, (d) => (d.transfer.paidMinor = 0)],
    [
      'cash that is gone',
      /payment for gate/,
      (d) => d.told.gatePayments.push({ reservationId: 'gate', amountMinor: 1 }),
    ],
    ['a ticket that is gone', /ticket-1 was acknowledged/, (d) => d.tickets.pop()],
    ['a decision that is gone', /decision of first/, (d) => (d.ticket.status = 'AWAITING_APPROVAL')],
  ],
  'Nothing is stuck in silence': [
    ['a payment left running', /^paid .* unfinished/, (d) => (d.paid.execution.status = 'RUNNING')],
    ['a ticket left waiting', /^ticket-1 .* unfinished/, (d) => (d.ticket.execution.status = 'SUSPENDED')],
    ['a debt that nobody is told of', /^late .* unfinished/, (d) => d.attention.shift()],
  ],
  'Everything settles': [
    ['a run that is flagged and unfinished', /late is still/, (d) => (d.late.execution.status = 'RUNNING')],
    ['a refund under way', /still under way/, (d) => (d.cancelled.refundingMinor = 1500)],
    ['a refund pending at the gateway', /is pending/, (d) => (d.books.refunds[0]!.status = 'pending')],
    ['an amount due on a paid booking', /COMPLETED with 100 due/, (d) => (d.paid.dueMinor = 100)],
    [
      'a repayment flagged for the wrong amount',
      /1500 was predicted/,
      (d) => (d.attention[0]!.amountMinor = 1),
    ],
    ['stray money that is not flagged', /1 had a wrong key/, (d) => d.attention.pop()],
    [
      'an item that no fault explains',
      /Nothing predicts/,
      (d) => d.attention.push({ ...d.attention[1]!, kind: 'overdue' }),
    ],
  ],
};

test('finds nothing wrong with sound books', () => {
  expect(check(soundDay().evidence)).toEqual([]);
});

describe.each(RULES)('"%s" fails on', (rule) => {
  test.each(BREACHES[rule]!)('%s', (_name, complaint, spoil) => {
    const day = soundDay();
    spoil(day);
    expect(check(day.evidence)).toContainEqual({ rule, detail: expect.stringMatching(complaint) });
  });
});

test('an unmet expectation fails the run, and a missed speed target does not', () => {
  const findings = [
    { what: 'Coverage', expected: 'at least 9', observed: 8, isMet: false },
    { what: 'Latency', expected: 'at most 5', observed: 6, isMet: false, isTarget: true },
  ];
  const report = judge(
    { run: 'standard', seed: 1, payments: 5, seconds: 1 },
    { evidence: soundDay().evidence, faultHits: {} as Books['faultHits'], findings },
  );

  expect(report.violations).toEqual([{ rule: 'Coverage', detail: 'Expected at least 9, saw 8.' }]);
  expect(formatReport(report)).toMatch(/Coverage .* BROKEN\nLatency .* target missed[^]*FAILED/);
});
