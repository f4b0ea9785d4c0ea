import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { StartupError } from '../startup-error.js';

export const LOOPBACK = '127.0.0.1';

/** A loopback port that is free now: the preferred one if it is, otherwise any. */
export function freePort(preferred = 0): Promise<number> {
  return bindBriefly(LOOPBACK, preferred).catch(() => bindBriefly(LOOPBACK, 0));
}

const PORTS_PER_PROCESS = 32;
let portsTaken = 0;

/**
 * A port that stays free while its server is down: below the range that outgoing connections draw from,
 * and in this process's own block, so that stacks started side by side do not pick the same one.
 */
export function lastingPort(): Promise<number> {
  const block = 11_000 + (process.pid % 640) * PORTS_PER_PROCESS;
  return freePort(block + (portsTaken++ % PORTS_PER_PROCESS));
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
