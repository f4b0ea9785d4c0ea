import type { Run, Signal } from '../runs.js';

export type Message =
  | { channel: 'sms'; kind: string; to: string; body: string }
  | { channel: 'email'; kind: string; to: string; subject: string; body: string }
  | { channel: 'webhook'; kind: string; to: string; body: string };

/** Work for ourselves. It waits behind no message, is never parked, and is deleted once done. */
export type Errand =
  | { channel: 'start'; run: Run }
  | { channel: 'signal'; run: Run; signal: Signal }
  | { channel: 'gateway_check'; attemptId: string; topic: 'payment' | 'refunds' };

export type Envelope = Message | Errand;
export type Channel = Envelope['channel'];

export interface OutboxEntry<Contents extends Envelope = Envelope> {
  id: string;
  subjectId: string;
  envelope: Contents;
  /** Counting the one under way. */
  attempts: number;
  createdAt: Date;
}

export function isMessage(envelope: Envelope): envelope is Message {
  return 'to' in envelope;
}
