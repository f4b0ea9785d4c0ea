import type { Change } from '../change.js';

export interface Contact {
  id: string;
  phone: string | null;
  email: string | null;
}

export interface Notice {
  kind: string;
  /** Tells apart notices of one kind that a subject can get more than once. */
  about?: string;
  subject: string;
  body: string;
}

/** Queues a notice on each channel that the contact has. */
export function notify(change: Change, { id, phone, email }: Contact, notice: Notice): void {
  const { kind, about, subject, body } = notice;
  const messageId = [id, kind, about].filter(Boolean).join(':');
  if (phone) change.send(`${messageId}:sms`, id, { channel: 'sms', kind, to: phone, body });
  if (email) change.send(`${messageId}:email`, id, { channel: 'email', kind, to: email, subject, body });
}
