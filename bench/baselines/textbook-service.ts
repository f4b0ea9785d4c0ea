// Holdfast's own HTTP front, domain functions, providers and worker settings, running the textbook saga.
import { fileURLToPath } from 'node:url';
import { createDeliver } from '../../activities/outbox/deliveries.js';
import type { Parts } from '../../src/app/assemble.js';
import { Config, readSettings } from '../../src/app/config.js';
import { startService } from '../../src/app/service.js';
import { stopRequested } from '../../src/app/shutdown.js';
import { BUNDLER_OPTIONS } from '../../src/app/workflow-bundle.js';
import type { OutboxEntry } from '../../src/domain/messages/envelope.js';
import { markDelivered } from '../../src/domain/messages/outbox.js';

async function carryOut(parts: Parts, entry: OutboxEntry): Promise<void> {
  await markDelivered(parts.store, entry, await createDeliver(parts, parts.carriers)(entry));
}

async function notifyDriver(parts: Parts, id: string): Promise<void> {
  const pending = await parts.store.db
    .selectFrom('outbox')
    .selectAll()
    .where('subjectId', '=', id)
    .where('status', '=', 'PENDING')
    .where('channel', '<>', 'start')
    .execute();
  for (const entry of pending) await carryOut(parts, entry);
}

const stopping = stopRequested();
const service = await startService(readSettings(Config, process.env), {
  worker: (activities, parts) => ({
    workflowBundle: undefined,
    workflowsPath: fileURLToPath(new URL('workflows.js', import.meta.url)),
    bundlerOptions: BUNDLER_OPTIONS,
    activities: { ...activities, notifyDriver: (id: string) => notifyDriver(parts, id) },
  }),
});

// A plain start, made at once, and no relay: the last activity sends the message.
service.engine.startEagerlyOn(undefined);
Object.defineProperty(service.store.bookingLine, 'isCrowded', { value: false });
await service.relay.stop();
service.store.commits.on('commit', ({ leased }) => {
  for (const entry of leased) carryOut(service, entry).catch((err: unknown) => service.log.error({ err }));
});
await stopping;
await service.stop();
