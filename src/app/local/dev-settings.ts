import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { readFile, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { newSecret } from '../../domain/ids.js';
import { givenSettings, LocalSettings, readSettings, type Environment } from '../config.js';

/** Credentials that the sandbox accepts, with fresh secrets. */
export function newSandboxSettings(): Record<string, string> {
  const signingSecret = (): string => `whsec_${randomBytes(24).toString('base64')}`;
  return {
    HOLDFAST_ADMIN_KEY: `hf_${newSecret()}`,
    STRIPE_SECRET_KEY: 'sk_test_sandbox',
    STRIPE_WEBHOOK_SECRET: signingSecret(),
    EVENTS_WEBHOOK_SECRET: signingSecret(),
    TWILIO_ACCOUNT_SID: `AC${'0'.repeat(32)}`,
    TWILIO_AUTH_TOKEN: newSecret(),
    TWILIO_FROM: '+15005550006',
    ALERT_EMAIL: 'on-call@example.com',
  };
}

/** What `holdfast dev` last ran with in this data folder, if it has run there. */
export async function readDevSettings(dataDir: string): Promise<Record<string, string>> {
  const path = settingsPath(dataDir);
  return existsSync(path) ? (JSON.parse(await readFile(path, 'utf8')) as Record<string, string>) : {};
}

export async function saveDevSettings(dataDir: string, settings: Record<string, string>): Promise<void> {
  const path = settingsPath(dataDir);
  await writeFile(`${path}.new`, JSON.stringify(settings, null, 2), { mode: 0o600 });
  await rename(`${path}.new`, path);
}

/** Lets `keys`, `migrate` and `audit` reach a running `holdfast dev`, unless a database is named. */
export async function withDevDefaults(environment: Environment): Promise<Environment> {
  const given = givenSettings(environment);
  if (given.DATABASE_URL) return given;
  return { ...(await readDevSettings(readSettings(LocalSettings, given).HOLDFAST_DATA_DIR)), ...given };
}

function settingsPath(dataDir: string): string {
  return join(dataDir, 'dev-settings.json');
}
