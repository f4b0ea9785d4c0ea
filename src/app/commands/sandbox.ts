import { join } from 'node:path';
import { z } from 'zod';
import { startSandbox, type Sandbox } from '../../sandbox/index.js';
import { LocalSettings, Port, readSettings, type Environment } from '../config.js';
import { assertPortFree } from '../local/ports.js';
import { stopRequested } from '../shutdown.js';

const SandboxSettings = LocalSettings.extend({
  SANDBOX_HOST: z.string().default('127.0.0.1'),
  SANDBOX_SMTP_PORT: Port.default(0),
  SANDBOX_PUBLIC_URL: z.url().optional(),
  /** Where the sandbox reaches Holdfast, if not at PUBLIC_URL. */
  SANDBOX_WEBHOOK_BASE_URL: z.url().optional(),
  PUBLIC_URL: z.url().optional(),
  STRIPE_WEBHOOK_SECRET: z.string().optional(),
  TWILIO_AUTH_TOKEN: z.string().default('sandbox'),
});

export async function sandbox(environment: Environment): Promise<void> {
  const stopping = stopRequested();
  const running = await startConfiguredSandbox(environment);
  console.log(
    `The sandbox is ready.\n  STRIPE_API_URL and TWILIO_API_URL  ${running.url}\n  SMTP_URL  ${running.smtpUrl}`,
  );
  await stopping;
  await running.close();
}

export async function startConfiguredSandbox(environment: Environment, slowMs?: number): Promise<Sandbox> {
  const settings = readSettings(SandboxSettings, environment);
  const { SANDBOX_HOST: host, SANDBOX_PORT: port, SANDBOX_SMTP_PORT: smtpPort } = settings;
  await assertPortFree(host, port, 'SANDBOX_PORT');
  await assertPortFree(host, smtpPort, 'SANDBOX_SMTP_PORT');
  const holdfastUrl = settings.SANDBOX_WEBHOOK_BASE_URL ?? settings.PUBLIC_URL;
  const secret = settings.STRIPE_WEBHOOK_SECRET?.split(/[\s,]+/)[0];
  return startSandbox({
    host,
    port,
    smtpPort,
    slowMs,
    dataDir: join(settings.HOLDFAST_DATA_DIR, 'sandbox'),
    publicUrl: settings.SANDBOX_PUBLIC_URL,
    twilioAuthToken: settings.TWILIO_AUTH_TOKEN,
    stripeWebhook:
      holdfastUrl && secret
        ? { url: `${holdfastUrl.replace(/\/+$/, '')}/webhooks/stripe`, secret }
        : undefined,
  });
}
