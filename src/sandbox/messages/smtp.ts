import type { Server, Socket } from 'node:net';
import { buffer } from 'node:stream/consumers';
import PostalMime from 'postal-mime';
import { SMTPServer, type SMTPServerDataStream, type SMTPServerSession } from 'smtp-server';
import { hang, type Context } from '../context.js';
import type { Journal } from '../journal.js';
import { newId } from '../store.js';

export interface MailServer {
  listener: Server;
  close(): Promise<void>;
}

/** Accepts mail from anyone, in the clear, and passes none of it on. */
export function createMailServer(context: Context, journal: Journal): MailServer {
  const sockets = new Map<number | undefined, Socket>();

  async function receive(
    stream: SMTPServerDataStream,
    session: SMTPServerSession,
  ): Promise<'accept' | 'hang'> {
    const mail = await PostalMime.parse(await buffer(stream));
    const fault = context.faults.drawForMessage('email');
    if (fault === 'NOTIFICATION_FAILURE') throw refusal(451, 'Try again later');

    for (const { address } of session.envelope.rcptTo) {
      context.store.messages.save({
        id: newId('mail_'),
        channel: 'email',
        to: address,
        body: mail.text ?? mail.html ?? '',
        subject: mail.subject,
        messageId: mail.messageId,
        sentAt: context.now().toISOString(),
      });
    }
    journal.flush();
    return fault === 'SEND_THEN_TIMEOUT' ? 'hang' : 'accept';
  }

  const smtp = new SMTPServer({
    disabledCommands: ['STARTTLS'],
    disableReverseLookup: true,
    authOptional: true,
    allowInsecureAuth: true,
    // Longer than a hang, which must end in silence and not in the server's own "421 Timeout".
    socketTimeout: context.hangMs + 600_000,
    onAuth: ({ username }, _session, answer): void => {
      answer(null, { user: username ?? 'anyone' });
    },
    onRcptTo: ({ address }, _session, answer): void => {
      answer(context.faults.refuses(address) ? refusal(550, 'No such mailbox') : null);
    },
    onData: (stream, session, answer): void => {
      receive(stream, session).then((outcome) => {
        const socket = sockets.get(session.remotePort);
        if (outcome === 'accept') answer();
        else if (socket) hang(context, socket);
      }, answer);
    },
  });
  // A client that drops its connection is reported here, and is no fault of the server's.
  smtp.on('error', () => undefined);

  const listener = smtp.server;
  listener.on('connection', (socket: Socket) => {
    const { remotePort } = socket.setNoDelay();
    sockets.set(remotePort, socket);
    socket.once('close', () => sockets.delete(remotePort));
  });

  return {
    listener,
    close: () =>
      new Promise((resolve) => {
        listener.close(() => resolve());
        for (const socket of sockets.values()) socket.destroy();
      }),
  };
}

function refusal(responseCode: number, message: string): Error {
  return Object.assign(new Error(message), { responseCode });
}
