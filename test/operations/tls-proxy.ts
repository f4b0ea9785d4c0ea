import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { connect, createSecureServer, type Http2Session, type IncomingHttpHeaders } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { TLSSocket } from 'node:tls';
import { run } from '../../src/app/local/run.js';
import { createScratchFolder } from '../support/engines.js';

export const SERVER_NAME = 'temporal.test';
const UNAUTHENTICATED = { ':status': 200, 'content-type': 'application/grpc', 'grpc-status': '16' };

/** Puts TLS in front of a Temporal server, and passes only calls with the API key or a client certificate. */
export async function startTlsProxy(upstreamAddress: string, apiKey: string) {
  const pathOf = await makeCertificates();
  const [ca, cert, key] = await Promise.all(
    ['ca.pem', 'server.pem', 'server.key'].map((name) => readFile(pathOf(name))),
  );
  const upstream = connect(`http://${upstreamAddress}`).on('error', () => undefined);
  const sessions: Http2Session[] = [upstream];
  const refused: string[] = [];

  const server = createSecureServer({ ca, cert, key, requestCert: true, rejectUnauthorized: false });
  server.on('session', (session) => sessions.push(session));
  server.on('stream', (stream, headers) => {
    stream.on('error', () => undefined);
    if (!(stream.session?.socket as TLSSocket).authorized && headers.authorization !== `Bearer ${apiKey}`) {
      refused.push(headers[':path']!);
      return stream.respond(UNAUTHENTICATED, { endStream: true });
    }
    const call = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers: IncomingHttpHeaders = {};
    call.on('trailers', (received) => (trailers = received));
    call.on('response', (answer) => {
      if (stream.destroyed || stream.closed) return;
      if ('grpc-status' in answer) return stream.respond(answer, { endStream: true });
      stream.respond(answer, { waitForTrailers: true });
      call.pipe(stream).on('wantTrailers', () => stream.sendTrailers(trailers));
    });
    stream.on('close', () => call.destroy()).pipe(call);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    pathOf,
    refused,
    close() {
      server.close();
      for (const session of sessions) session.destroy();
    },
  };
}

/** An authority, a server and a client, each as NAME.pem and NAME.key. */
async function makeCertificates() {
  const cwd = await createScratchFolder();
  const openssl = (command: string) => run('openssl', command.split(' '), { cwd });
  const newKey = (name: string) => `req -newkey rsa:2048 -nodes -keyout ${name}.key -subj /CN=${name}`;
  await writeFile(join(cwd, 'leaf.ext'), `subjectAltName=DNS:${SERVER_NAME}`);
  await openssl(`${newKey('ca')} -x509 -days 2 -out ca.pem`);
  for (const name of ['server', 'client']) {
    await openssl(`${newKey(name)} -out ${name}.csr`);
    await openssl(
      `x509 -req -in ${name}.csr -CA ca.pem -CAkey ca.key -CAcreateserial -days 2 -extfile leaf.ext -out ${name}.pem`,
    );
  }
  return (name: string) => join(cwd, name);
}
