import { inParallel } from '../../src/app/chaos/pacing.js';
import { workflowIdOf } from '../../src/domain/runs.js';
import { startEmptyWorker, type EmptyWorkflow } from '../baselines/empty.js';
import { alternate, expectStatus, median, timeMs, warm } from '../support/measure.js';
import { withRig, type Bench, type Rig } from '../support/rig.js';
import { ASYNC, lastCloseMs, LOT_SPOTS, Side, stayOnDay } from '../support/side.js';

const CALLERS = 32;
/** For each side, in each round. */
const BOOKINGS = 400;
/** The stock server takes as long over half as many. */
const STOCK_BOOKINGS = BOOKINGS / 2;
const RUSH_CALLERS = 256;
/** Enough to keep the service busy while each payment waits 600 ms for its two gateway calls. */
const PATIENT_CALLERS = 96;

/** Holdfast against the textbook saga and against the engine's limit, in turn on one server. */
export function saga(bench: Bench): Promise<void> {
  const { report, rounds, scaled, progress } = bench;
  return withRig(async (rig) => {
    const holdfast = await Side.start(rig, 'holdfast');
    const textbook = await Side.start(rig, 'textbook', { entry: 'textbook' });
    const empty = await startEmptyWorker(rig.environment.TEMPORAL_ADDRESS);
    try {
      progress('Warming up');
      for (const side of [holdfast, textbook]) await side.paidPerSecond(scaled(BOOKINGS), CALLERS);
      await emptyPerSecond(rig, empty, scaled(BOOKINGS));

      progress(`Throughput, ${CALLERS} callers`);
      const rate = await withRig(
        async (stockRig) => {
          const stock = await Side.start(stockRig, 'stock', { entry: 'textbook' });
          await stock.paidPerSecond(scaled(BOOKINGS), CALLERS);
          const rates = await alternate(rounds, {
            holdfast: warm(() => holdfast.paidPerSecond(scaled(BOOKINGS), CALLERS)),
            textbook: warm(() => textbook.paidPerSecond(scaled(BOOKINGS), CALLERS)),
            empty: warm(() => emptyPerSecond(rig, empty, scaled(BOOKINGS))),
            stock: warm(() => stock.paidPerSecond(scaled(STOCK_BOOKINGS), CALLERS)),
          });
          await stock.verifyBooks().finally(() => stock.stop());
          return rates;
        },
        { tuned: false },
      );
      report.figure('Paid reservations: Holdfast', 'per second', rate.holdfast);
      report.figure('Paid reservations: textbook', 'per second', rate.textbook);
      report.figure('Paid reservations: textbook, stock server', 'per second', rate.stock);
      report.figure('Empty workflows', 'per second', rate.empty);
      report.ratio('throughputVsTextbook', rate.holdfast, rate.textbook, { atLeast: 2 });
      report.ratio('throughputVsStockTextbook', rate.holdfast, rate.stock, { atLeast: 4 });
      report.ratio('throughputVsEmpty', rate.holdfast, rate.empty, { atLeast: 0.4 });

      progress("One caller's latency");
      const latency = await alternate(rounds, {
        holdfast: warm(() => latencyMs(holdfast, scaled(50))),
        textbook: warm(() => latencyMs(textbook, scaled(50))),
      });
      report.figure('Time to a 201: Holdfast', 'ms', latency.holdfast);
      report.figure('Time to a 201: textbook', 'ms', latency.textbook);
      report.ratio('latencyVsTextbook', latency.holdfast, latency.textbook, { atMost: 0.5 });

      const events = {
        holdfast: [await historyLength(rig, holdfast)],
        textbook: [await historyLength(rig, textbook)],
      };
      report.figure('History of a happy reservation: Holdfast', 'events', events.holdfast);
      report.figure('History of a happy reservation: textbook', 'events', events.textbook);
      report.ratio('historyVsTextbook', events.holdfast, events.textbook);

      await slowGateway(bench, rig, holdfast);
      await rush(bench, rig, holdfast, empty);
      for (const side of [holdfast, textbook]) await side.verifyBooks();
    } finally {
      await Promise.all([empty.stop(), holdfast.stop(), textbook.stop()]);
    }
  });
}

async function emptyPerSecond(rig: Rig, empty: EmptyWorkflow, count: number): Promise<number> {
  const startedAt = new Date();
  const elapsedMs = await timeMs(() => inParallel(count, CALLERS, empty.run));
  // Lets the server finish its own bookkeeping before the next side starts.
  await lastCloseMs(rig, empty.taskQueue, startedAt, count);
  return count / (elapsedMs / 1000);
}

/** The median time to a 201, for a caller who books again as soon as it is answered. */
export async function latencyMs(side: Side, count: number): Promise<number> {
  await side.takeWebhooks();
  const startedAt = new Date();
  const times = await inParallel(count, 1, () => timeMs(async () => expectStatus(await side.book(), 201)));
  await side.untilFinished(startedAt, count);
  return median(times);
}

async function historyLength({ client }: Rig, side: Side): Promise<number> {
  await side.takeWebhooks();
  const { id } = expectStatus(await side.book(), 201);
  const handle = client.workflow.getHandle(workflowIdOf({ workflow: 'reserveAndPrepay', id }));
  await handle.result();
  return (await handle.describe()).historyLength;
}

async function slowGateway({ report, rounds, scaled, progress }: Bench, rig: Rig, side: Side): Promise<void> {
  progress('A gateway that answers in 300 ms');
  const withLatency = async (latencyMs: number): Promise<number> => {
    await rig.sandbox.setFaults({ latencyMs });
    return side.paidPerSecond(scaled(BOOKINGS), PATIENT_CALLERS).finally(() => rig.sandbox.clearFaults());
  };
  const { slow, fast } = await alternate(rounds, {
    slow: () => withLatency(300),
    fast: () => withLatency(0),
  });
  report.figure(`Paid reservations: ${PATIENT_CALLERS} callers, gateway at 300 ms`, 'per second', slow);
  report.figure(`Paid reservations: ${PATIENT_CALLERS} callers, gateway at 0 ms`, 'per second', fast);
  report.ratio('slowGatewayVsFast', slow, fast, { atLeast: 0.8 });
}

async function rush(
  { report, rounds, scaled, progress }: Bench,
  rig: Rig,
  side: Side,
  empty: EmptyWorkflow,
): Promise<void> {
  const [spots, requests] = [scaled(LOT_SPOTS), scaled(8 * LOT_SPOTS)];
  progress(`A rush of ${requests} requests for ${spots} spots`);
  await side.putLot('rush', spots);
  let day = 0;

  async function answersPerSecond(): Promise<number> {
    const fields = { lotId: 'rush', ...stayOnDay(++day) };
    const startedAt = new Date();
    const replies = await inParallel(requests, RUSH_CALLERS, () => side.book(fields, ASYNC));
    const elapsedMs = Date.now() - startedAt.getTime();
    for (const reply of replies) expectStatus(reply, 202, 409);
    const held = replies.filter(({ status }) => status === 202).map(({ body }) => body.spot);
    if (held.length !== spots || new Set(held).size !== spots)
      throw new Error(`${held.length} won ${spots} spots`);
    await side.untilFinished(startedAt, spots);
    return requests / (elapsedMs / 1000);
  }

  const rate = await alternate(rounds, {
    rush: answersPerSecond,
    empty: warm(() => emptyPerSecond(rig, empty, scaled(BOOKINGS))),
  });
  report.figure('Definite answers in a rush', 'per second', rate.rush);
  report.ratio('rushVsEmpty', rate.rush, rate.empty, { atLeast: 6 });
}
