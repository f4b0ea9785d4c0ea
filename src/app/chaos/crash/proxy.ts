import { once } from 'node:events';
import { connect, createServer, type AddressInfo, type Socket } from 'node:net';
import { LOOPBACK } from '../../local/ports.js';
import type { Effect, Reader } from './protocols.js';

/** Stops a caller just before its effect happens, or just after, before it hears the answer. */
export interface Trap {
  side: 'before' | 'after';
  /** Called once the caller is stopped there, with a way to ask whether it is still waiting. */
  onCaught: (isStillWaiting: () => boolean) => void;
}

/**
 * Stands on loopback in front of a local server, and asks `trapFor` about each effect that passes.
 * Returns the target's URL with the proxy's port. Its connections end with the processes on either side.
 */
export async function startProxy(
  targetUrl: string,
  newReader: () => Reader,
  trapFor: (effect: Effect) => Trap | undefined,
): Promise<string> {
  const url = new URL(targetUrl);
  const targetPort = Number(url.port);
  const server = createServer({ noDelay: true }, (caller) => {
    const target = connect({ host: LOOPBACK, port: targetPort, noDelay: true });
    caller.on('error', () => undefined).on('close', () => target.destroySoon());
    target.on('error', () => undefined).on('close', () => caller.destroySoon());
    relay(caller, target, newReader(), trapFor);
  });
  await once(server.listen(0, LOOPBACK).unref(), 'listening');
  url.port = String((server.address() as AddressInfo).port);
  return url.href;
}

function relay(
  caller: Socket,
  target: Socket,
  read: Reader,
  trapFor: (effect: Effect) => Trap | undefined,
): void {
  const isStillWaiting = (): boolean => !caller.destroyed && !target.destroyed;
  let unread = Buffer.alloc(0);
  let trap: Trap | undefined;

  caller.on('data', (chunk: Buffer) => {
    unread = Buffer.concat([unread, chunk]);
    while (!trap) {
      const request = read(unread);
      if (!request) return;
      trap = request.effect && trapFor(request.effect);
      if (trap?.side === 'before') trap.onCaught(isStillWaiting);
      else target.write(unread.subarray(0, request.length));
      unread = unread.subarray(request.length);
    }
  });
  target.on('data', (chunk: Buffer) => {
    if (!trap) caller.write(chunk);
    else if (trap.side === 'after') trap.onCaught(isStillWaiting);
  });
}
