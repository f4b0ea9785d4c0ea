import { Writable } from 'node:stream';
import { inParallel } from '../../src/app/chaos/pacing.js';
import { API_OPERATIONS, LOT_SIZED, type Operation } from '../support/operations.js';
import { alternate, median, peakMbDuring, timeMs } from '../support/measure.js';
import { LOT_SIZED_PAGES, PAGES } from '../support/pages.js';
import { ratiosOf } from '../support/report.js';
import { withRig, type Bench, type Rig } from '../support/rig.js';
import { stockStore, untilIdle, type StockedStore } from '../support/stocked-store.js';

const CALLS_PER_ROUND = 9;

/** Everything that users call, on a store of 1,000,000 reservations and 5,000 spots against 10,000 and 500. */
export function storeSize(bench: Bench): Promise<void> {
  const { report, scaled, progress } = bench;
  return withRig(async (rig) => {
    progress('Filling the stores, which takes some minutes');
    const small = await stockStore(rig, 'small', { reservations: 10_000, spots: 500 });
    const large = await stockStore(rig, 'large', {
      reservations: Math.max(50_000, scaled(1_000_000)),
      spots: 5000,
    });

    async function worstOf(
      operations: Record<string, Operation>,
    ): Promise<Record<'large' | 'small', number[]>> {
      const results = [];
      for (const [name, operation] of Object.entries(operations)) {
        const times = await compare(bench, rig, operation, small, large);
        report.figure(`${name}: small store`, 'ms', times.small);
        report.figure(`${name}: large store`, 'ms', times.large);
        results.push({ ...times, ratio: median(ratiosOf(times.large, times.small)) });
      }
      return results.reduce((worst, result) => (result.ratio > worst.ratio ? result : worst));
    }

    progress('Timing each operation');
    const flat = await worstOf({ ...API_OPERATIONS, ...PAGES });
    report.ratio('largeVsSmall', flat.large, flat.small, { atMost: 2 });
    const lotSized = await worstOf({ ...LOT_SIZED, ...LOT_SIZED_PAGES });
    report.ratio('largeVsSmallByLotSize', lotSized.large, lotSized.small, {
      atMost: large.spots / small.spots,
    });

    for (const { side } of [small, large]) await side.verifyBooks(['COMPLETED', 'CANCELLED']);

    progress('Exporting the ledger');
    report.ratio(
      'exportMemoryLargeVsSmall',
      [await exportPeakMb(bench, large)],
      [await exportPeakMb(bench, small)],
    );
    await Promise.all([small.side.stop(), large.side.stop()]);
  });
}

async function compare(
  { rounds }: Bench,
  rig: Rig,
  operation: Operation,
  small: StockedStore,
  large: StockedStore,
): Promise<Record<'large' | 'small', number[]>> {
  async function medianMs(store: StockedStore): Promise<number> {
    await store.side.takeWebhooks();
    const times = await inParallel(CALLS_PER_ROUND, 1, async () => timeMs(await operation(store)));
    await untilIdle(rig, store.side);
    return median(times);
  }
  const sides = { small: () => medianMs(small), large: () => medianMs(large) };
  await alternate(1, sides);
  return alternate(rounds, sides);
}

async function exportPeakMb({ report }: Bench, { side, admin, reservations }: StockedStore): Promise<number> {
  let lines = 0;
  const counter = new Writable({
    write(chunk: Buffer, _encoding, done) {
      lines += chunk.toString('latin1').split('\n').length - 1;
      done();
    },
  });
  const exporting = timeMs(async () => {
    const { body } = await fetch(`${admin.url}/v1/ledger.csv`, {
      headers: { Authorization: `Bearer ${admin.key}` },
    });
    await body?.pipeTo(Writable.toWeb(counter));
  });
  const peakMb = await peakMbDuring(side.service.pid, exporting);
  if (lines <= reservations) throw new Error(`The export has only ${lines} lines`);
  report.figure(`Export: ${side.name} store`, 'rows per second', [
    Math.round(lines / ((await exporting) / 1000)),
  ]);
  report.figure(`Export: ${side.name} store, the service's peak memory`, 'MB', [peakMb]);
  return peakMb;
}
