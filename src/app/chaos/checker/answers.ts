import { isDecided, type Evidence } from './evidence.js';
import { byId, repeats } from './groups.js';

export function* wrongAnswers({ tickets, told }: Evidence): Iterable<string> {
  for (const { messageId, key, matched } of told.events) {
    const other = matched.find((id) => id !== key);
    if (other) yield `Event ${messageId}, for ${key}, woke ${other}.`;
  }
  const takenAsNew = told.events.filter(({ duplicate }) => !duplicate);
  for (const [messageId, count] of repeats(takenAsNew, (event) => event.messageId)) {
    yield `Event ${messageId} was taken as new ${count} times.`;
  }
  for (const [id, count] of repeats(told.events, ({ matched }) => matched[0])) {
    yield `The wait of ${id} took ${count} answers.`;
  }

  const shown = byId(tickets);
  for (const { ticketId, approver, isAccepted, status } of told.decisions) {
    const ticket = shown.get(ticketId);
    if (!ticket || !isDecided(ticket)) continue;
    if (isDecided({ status }) && status !== ticket.status) {
      yield `Ticket ${ticketId} was ${status} and then ${ticket.status}.`;
    }
    if (!isAccepted && ticket.approver === approver) {
      yield `Ticket ${ticketId} was decided by ${approver}, who was told that it was too late.`;
    }
  }
}
