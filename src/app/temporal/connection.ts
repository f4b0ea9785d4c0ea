import { readFileSync } from 'node:fs';
import type { TLSConfig } from '@temporalio/client';
import type { Config } from '../config.js';
import { StartupError } from '../startup-error.js';

export interface TemporalConnectionOptions {
  address: string;
  apiKey: string | undefined;
  tls: TLSConfig | false;
}

/** An API key or any certificate setting turns TLS on, unless `TEMPORAL_TLS` says otherwise. */
export function connectionOptions(config: Config): TemporalConnectionOptions {
  const crt = readPem(config, 'TEMPORAL_TLS_CLIENT_CERT_PATH');
  const key = readPem(config, 'TEMPORAL_TLS_CLIENT_KEY_PATH');
  if (!crt !== !key) {
    throw new StartupError(
      'Set both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH, or neither.',
    );
  }
  const tls: TLSConfig = {
    clientCertPair: crt && key && { crt, key },
    serverRootCACertificate: readPem(config, 'TEMPORAL_TLS_SERVER_CA_CERT_PATH'),
    serverNameOverride: config.TEMPORAL_TLS_SERVER_NAME,
  };
  const apiKey = config.TEMPORAL_API_KEY;
  const usesTls = config.TEMPORAL_TLS ?? [apiKey, ...(Object.values(tls) as unknown[])].some(Boolean);
  return { address: config.TEMPORAL_ADDRESS, apiKey, tls: usesTls && tls };
}

function readPem(config: Config, setting: Extract<keyof Config, `${string}_PATH`>): Buffer | undefined {
  const path = config[setting];
  try {
    return path === undefined ? undefined : readFileSync(path);
  } catch (error) {
    throw new StartupError(`${setting}: cannot read ${path}.`, { cause: error });
  }
}
