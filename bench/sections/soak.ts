import { inParallel } from '../../src/app/chaos/pacing.js';
import { MINUTE_MS } from '../../src/domain/clock.js';
import { expectStatus, peakMbDuring } from '../support/measure.js';
import { withRig, type Bench } from '../support/rig.js';
import { Side } from '../support/side.js';

const MINUTES = 10;

/** The service's memory under 32 callers, minute by minute. */
export function soak({ report, scaled, progress }: Bench): Promise<void> {
  return withRig(async (rig) => {
    const side = await Side.start(rig, 'soak');
    await side.takeWebhooks();
    const startedAt = new Date();
    let booked = 0;

    async function bookUntil(endMs: number): Promise<void> {
      for (; Date.now() < endMs; booked++) expectStatus(await side.book(), 201, 202);
    }

    const peaks: number[] = [];
    for (let minute = 1; minute <= MINUTES; minute++) {
      const endMs = Date.now() + scaled(MINUTE_MS);
      peaks.push(
        await peakMbDuring(
          side.service.pid,
          inParallel(32, 32, () => bookUntil(endMs)),
        ),
      );
      progress(`Minute ${minute}: ${booked} booked, peak ${Math.round(peaks.at(-1) ?? 0)} MB`);
    }
    await side.untilFinished(startedAt, booked);
    await side.verifyBooks();
    report.figure('Soak: reservations', 'paid', [booked]);
    report.figure("Soak: the service's memory, each minute's peak", 'MB', peaks);
    report.ratio('soakPeakVs600Mb', [Math.max(...peaks)], [600], { atMost: 1 });
    report.ratio('soakMemoryLateVsEarly', [Math.max(...peaks.slice(-3))], [Math.max(...peaks.slice(1, 4))]);
    await side.stop();
  });
}
