import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { StartupError } from '../startup-error.js';

export const LOOPBACK = '127.0.0.1';

const PORTS_PER_PROCESS = 32;
/** A block of its own, so that processes side by side do not pick the same port. */
const FIRST_OWN_PORT = 11_000 + (process.pid % 640) * PORTS_PER_PROCESS;
let turn = 0;

/**
 * The preferred loopback port if it is free, otherwise the next free one of this process's own. Those lie
 * below the range that the system hands out, so they stay free until their server starts, and while it is down.
 */
export async function freePort(preferred?: number): Promise<number> {
  if (preferred && (await isFree(preferred))) return preferred;
  for (let tries = 0; tries < PORTS_PER_PROCESS; tries++) {
    const port = FIRST_OWN_PORT + (turn++ % PORTS_PER_PROCESS);
    if (await isFree(port)) return port;
  }
  return bindBriefly(LOOPBACK, 0);
}

function isFree(port: number): Promise<boolean> {
  return bindBriefly(LOOPBACK, port).then(
    () => true,
    () => false,
  );
}

/** Refuses, naming the setting to change, unless a server could listen on this address. */
export async function assertPortFree(host: string, port: number, settingName: string): Promise<void> {
  try {
    await bindBriefly(host, port);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new StartupError(
      code === 'EADDRINUSE'
        ? `Port ${port} on ${host} is already in use. Stop what is using it, or set ${settingName} to another port.`
        : `Cannot listen on ${host}, port ${port} (${code}). Check the host and ${settingName}.`,
      { cause: error },
    );
  }
}

async function bindBriefly(host: string, port: number): Promise<number> {
  const server = createServer((socket) => socket.destroy()).listen(port, host);
  await once(server, 'listening');
  const bound = (server.address() as AddressInfo).port;
  await once(server.close(), 'close');
  return bound;
}
