import { isDecided, wasBooked, type Evidence, type ShownReservation, type ShownTicket } from './evidence.js';
import { groupBy, repeats } from './groups.js';

/** A piece of news, as its reader would recognise it. */
interface News {
  name: string;
  wording: RegExp;
  isTrue: boolean;
  /** True news is owed unless this says otherwise. */
  isOptional?: boolean;
}

const BOOKED = /^Parking (confirmed|booked)/;
const CANCELLED = /is cancelled/;
const OUTCOMES = { APPROVED: 'was approved', REJECTED: 'was rejected', EXPIRED: 'expired' };

export function* wrongMessages({ books, reservations, tickets, told }: Evidence): Iterable<string> {
  const inboxes = groupBy(books.messages, ({ to }) => to);
  const subjects = [
    ...reservations.map((shown) => ({
      id: shown.id,
      contact: shown.driver,
      news: bookingNews(shown, told.leftEarly.includes(shown.id)),
    })),
    ...tickets.map((shown) => ({ id: shown.id, contact: shown.customer, news: ticketNews(shown) })),
  ];

  for (const { id, contact, news } of subjects) {
    for (const to of [contact.phone, contact.email].filter((address) => address !== null)) {
      for (const { name, wording, isTrue, isOptional } of news) {
        const arrived = (inboxes.get(to) ?? []).filter(({ body }) => wording.test(body));
        // A mail server cannot be asked what it has sent, so a mail may repeat under its Message-ID.
        const count = new Set(arrived.map((message) => message.messageId ?? message.id)).size;
        if (isTrue && !isOptional && count === 0) yield `${to} never got the ${name} of ${id}.`;
        if (!isTrue && count > 0) yield `${to} got a ${name} of ${id}, which is not true.`;
        if (count > 1) yield `${to} got the ${name} of ${id} ${count} times.`;
      }
    }
  }

  const texts = books.messages.filter(({ channel }) => channel === 'sms');
  for (const [text, count] of repeats(texts, ({ to, body }) => `${to}: ${body}`)) {
    yield `One text was sent ${count} times, to ${text}`;
  }
  for (const [to, inbox] of groupBy(texts, (message) => message.to)) {
    const cancelledAt = inbox.findIndex(({ body }) => CANCELLED.test(body));
    if (cancelledAt !== -1 && inbox.slice(cancelledAt).some(({ body }) => BOOKED.test(body))) {
      yield `${to} got the booking notice after the cancellation.`;
    }
  }
  const phones = new Set(subjects.map(({ contact }) => contact.phone));
  for (const { to } of texts) if (!phones.has(to)) yield `${to} got a text, and has no booking or ticket.`;
}

function bookingNews(shown: ShownReservation, hasLeftEarly: boolean): News[] {
  const isBooked = wasBooked(shown);
  return [
    { name: 'booking notice', wording: BOOKED, isTrue: isBooked },
    {
      name: 'payment confirmation',
      wording: /^Parking confirmed|paid in full/,
      isTrue: isBooked && shown.paidMinor > 0,
    },
    {
      name: 'cancellation',
      wording: CANCELLED,
      isTrue: shown.status === 'CANCELLED',
      // A caller who waits gets these as the answer instead.
      isOptional:
        !hasLeftEarly && (shown.reason === 'card_declined' || shown.reason === 'gateway_unavailable'),
    },
  ];
}

function ticketNews(shown: ShownTicket): News[] {
  return Object.entries(OUTCOMES).map(([status, words]) => ({
    name: `"${words}" notice`,
    wording: new RegExp(`${shown.id.slice(0, 8)} ${words}`),
    isTrue: isDecided(shown) && shown.status === status,
  }));
}
