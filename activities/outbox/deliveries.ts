import type { OutboxEntry } from '../../src/domain/messages/envelope.js';
import { logWebhookDelivery } from '../../src/domain/messages/webhook-log.js';
import type { Run, Signal } from '../../src/domain/runs.js';
import type { SmtpMailer } from '../../src/providers/smtp.js';
import type { WebhookSender } from '../../src/providers/standard-webhooks.js';
import type { TwilioSms } from '../../src/providers/twilio.js';
import type { Dependencies } from '../dependencies.js';
import { checkGateway } from '../payments/gateway-check.js';

/** Carries one entry out. Returns the provider's id for it, if there is one. */
export type Deliver = (entry: OutboxEntry) => Promise<string | undefined>;

export interface Carriers {
  sms: TwilioSms;
  mailer: SmtpMailer;
  webhooks: WebhookSender;
  engine: {
    start: (run: Run) => Promise<void>;
    signal: (run: Run, signal: Signal) => Promise<void>;
  };
}

export function createDeliver(
  dependencies: Dependencies,
  { sms, mailer, webhooks, engine }: Carriers,
): Deliver {
  return async (entry) => {
    const { id, envelope, attempts } = entry;
    switch (envelope.channel) {
      case 'sms':
        // Any earlier attempt may have got through: its relay may have died before it could say so.
        return (await sms.send({ id, ...envelope, mayHaveBeenSent: attempts > 1 })).providerId;
      case 'email':
        return (await mailer.send({ id, ...envelope })).providerId;
      case 'webhook': {
        const log = (succeeded: boolean, result: string): Promise<void> =>
          logWebhookDelivery(dependencies.store, { ...entry, envelope }, { succeeded, result });
        const { status } = await webhooks
          .send({ id, url: envelope.to, body: envelope.body })
          .catch(async (failure: Error) => {
            await log(false, failure.message);
            throw failure;
          });
        await log(true, `HTTP ${status}`);
        return undefined;
      }
      case 'start':
        return void (await engine.start(envelope.run));
      case 'signal':
        return void (await engine.signal(envelope.run, envelope.signal));
      case 'gateway_check':
        return void (await checkGateway(dependencies, envelope));
    }
  };
}
