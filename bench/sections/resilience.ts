import { alternate } from '../support/measure.js';
import { withRig, type Bench } from '../support/rig.js';
import { Side } from '../support/side.js';
import { latencyMs } from './saga.js';

/** The happy path with and without the breaker and the retry budget. */
export function resilience({ report, rounds, scaled }: Bench): Promise<void> {
  return withRig(async (rig) => {
    const guarded = await Side.start(rig, 'guarded');
    const unguarded = await Side.start(rig, 'unguarded', { entry: 'unguarded' });
    for (const side of [guarded, unguarded]) await side.paidPerSecond(scaled(800), 32);
    // The difference is small beside the machine's drift, so it takes many short rounds.
    const latency = await alternate(10 * rounds, {
      guarded: () => latencyMs(guarded, scaled(20)),
      unguarded: () => latencyMs(unguarded, scaled(20)),
    });
    report.figure('Time to a 201: with the resilience code', 'ms', latency.guarded);
    report.figure('Time to a 201: without it', 'ms', latency.unguarded);
    report.ratio('resilienceVsNone', latency.guarded, latency.unguarded, { atMost: 1.05 });
    for (const side of [guarded, unguarded]) await side.verifyBooks().finally(() => side.stop());
  });
}
