// Holdfast without its breaker and retry budget, to show what they cost when nothing fails.
import { createActivities } from '../../activities/index.js';
import { Config, readSettings } from '../../src/app/config.js';
import { startService } from '../../src/app/service.js';
import { stopRequested } from '../../src/app/shutdown.js';

const stopping = stopRequested();
const service = await startService(readSettings(Config, process.env), {
  worker: (_activities, parts) => ({
    activities: createActivities({
      ...parts,
      breaker: { guard: (operation) => operation(() => undefined) },
      budget: { noteFirstAttempt: () => undefined, trySpend: () => false },
    }),
  }),
});
await stopping;
await service.stop();
