import type { OnProgress } from '../../local/progress.js';
import { inArena, type Arena } from '../arena.js';
import { isDecided, type ShownTicket } from '../checker/evidence.js';
import { groupBy } from '../checker/groups.js';
import { crashPaths, type Path } from '../crash/paths.js';
import { httpReader, postgresReader, smtpReader } from '../crash/protocols.js';
import { startProxy, type Trap } from '../crash/proxy.js';
import { Tracker, type Journey } from '../crash/tracker.js';
import { inBackground, inParallel, until } from '../pacing.js';
import { atLeast, type Finding, type Outcome, type RunOptions } from '../report.js';

const POINTS_PER_KILL = 24;
const MOST_ROUNDS = 6;
const TIMEOUT_MS = 10_000;
/** The kill has to come before the first caught call times out and moves on. */
const GATHER_FOR_MS = 0.8 * TIMEOUT_MS;
/** Until a call is caught nothing can time out, so a slow machine may take this long to get there. */
const FIRST_CATCH_WITHIN_MS = 6 * TIMEOUT_MS;
const SETTINGS = {
  GATEWAY_TIMEOUT: `${TIMEOUT_MS}ms`,
  // Each caught commit keeps its connection.
  DATABASE_POOL_SIZE: String(2 * POINTS_PER_KILL),
  // The sweep would move a caught booking on before the kill.
  SWEEP_EVERY: '2h',
};
/** The relay's steps. For all others it is held up, or it would send a caught booking's message before the kill. */
const RELAY_STEP = /^send |^commit update outbox/;

interface Point {
  pathName: string;
  path: Path;
  step: string;
  side: Trap['side'];
  isHit: boolean;
}

interface Stage extends Arena {
  tracker: Tracker;
  /** Its signal is sent before it returns its promise. */
  kill: () => Promise<void>;
  restart: () => Promise<void>;
}

interface Prepared {
  journey: Journey;
  go: () => Promise<unknown>;
}

/** Kills the service just before and just after each commit and each outside effect of each path. */
export function crashPoints(options: RunOptions): Promise<Outcome> {
  const { onProgress } = options;
  return inArena(options, SETTINGS, async (arena) => {
    const { stack, callers, backlog } = arena;
    const tracker = new Tracker();
    const [postgres, providers, mail] = await Promise.all([
      startProxy(stack.environment.DATABASE_URL, postgresReader, tracker.trapFor),
      startProxy(stack.sandbox.url, httpReader, tracker.trapFor),
      startProxy(stack.environment.SMTP_URL ?? '', smtpReader, tracker.trapFor),
    ]);
    const settings = {
      DATABASE_URL: postgres,
      STRIPE_API_URL: providers,
      TWILIO_API_URL: providers,
      SMTP_URL: mail,
    };
    let service = await stack.startService({ settings });
    const restart = async (): Promise<void> => void (service = await stack.startService({ settings }));
    const stage = { ...arena, tracker, kill: () => service.kill(), restart };
    await callers.openLot();
    const manager = await callers.hire('manager', 'manager');
    // Recovery gets no help from the gateway's webhooks.
    await stack.sandbox.setFaults({ rates: { WEBHOOK_LOST: 1 } });

    const points = await discover(stage, crashPaths(callers, manager));
    onProgress(`Found ${points.length} crash points`);
    let kills = 0;
    for (let round = 0; round < MOST_ROUNDS && points.some(({ isHit }) => !isHit); round++) {
      const missed = points.filter(({ isHit }) => !isHit);
      kills += await crashAtAll(stage, missed, Math.ceil(POINTS_PER_KILL / 2 ** round), onProgress);
    }

    await backlog.untilQuiet();
    const tickets = await callers.line.list<ShownTicket>('/v1/tickets');
    for (const ticket of tickets)
      if (!isDecided(ticket)) await callers.decide(ticket.id, manager, 'approved');
    return [...coverage(points), { what: 'Kills', observed: kills }];
  });
}

/** A step counts if two clean passes both take it, which leaves out any that a hiccup caused. */
async function discover(stage: Stage, paths: Record<string, Path>): Promise<Point[]> {
  const passes = Object.entries(paths).flatMap((entry) => [entry, entry]);
  const prepared = await prepare(
    stage,
    passes.map(([pathName, path]) => ({ pathName, path })),
  );
  for (const { journey, go } of prepared) {
    journey.steps = [];
    await go();
  }
  await stage.backlog.untilQuiet();

  return [...groupBy(prepared, ({ pathName }) => pathName).values()].flatMap(([one, other]) => {
    if (!one || !other) return [];
    const { pathName, path, journey } = one;
    return journey.steps
      .filter((step) => other.journey.steps.includes(step))
      .flatMap((step) =>
        (['before', 'after'] as const).map((side) => ({ pathName, path, step, side, isHit: false })),
      );
  });
}

async function prepare<Task extends { path: Path }>(
  stage: Stage,
  tasks: Task[],
): Promise<(Task & Prepared)[]> {
  const prepared = await inParallel(tasks.length, 8, async (index) => {
    const task = tasks[index] as Task;
    const journey = stage.tracker.newJourney();
    return { ...task, journey, go: await task.path(journey.plate) };
  });
  await stage.backlog.untilQuiet();
  return prepared;
}

/** Each point gets a booking of its own. Returns the number of kills. */
async function crashAtAll(
  stage: Stage,
  points: Point[],
  perKill: number,
  onProgress: OnProgress,
): Promise<number> {
  const prepared = await prepare(
    stage,
    points.map((point) => ({ point, path: point.path })),
  );
  let kills = 0;
  for (const [relay, waiting] of groupBy(prepared, ({ point }) =>
    RELAY_STEP.test(point.step) ? 'runs' : 'held',
  )) {
    while (waiting.length > 0) {
      const batch = waiting.splice(0, perKill);
      await crashOnce(stage, batch, relay === 'held');
      kills++;
      onProgress(
        `kill -9 with ${batch.filter(({ point }) => point.isHit).length} of ${batch.length} bookings at their points`,
      );
    }
  }
  return kills;
}

async function crashOnce(
  stage: Stage,
  batch: (Prepared & { point: Point })[],
  holdRelay: boolean,
): Promise<void> {
  const caught = new Map<Point, () => boolean>();
  let killAt = performance.now() + FIRST_CATCH_WITHIN_MS;
  stage.tracker.isHoldingRelay = holdRelay;
  const requests = batch.map(({ journey, point, go }) => {
    journey.steps = [];
    journey.trap = {
      ...point,
      onCaught(isStillWaiting) {
        if (caught.size === 0) killAt = performance.now() + GATHER_FOR_MS;
        caught.set(point, isStillWaiting);
      },
    };
    return inBackground(go());
  });
  await until(
    'the bookings to reach their points',
    () => caught.size === batch.length || performance.now() > killAt,
    20,
  );

  for (const [point, isStillWaiting] of caught) point.isHit = isStillWaiting();
  await stage.kill();
  stage.tracker.isHoldingRelay = false;
  for (const { journey } of batch) journey.trap = undefined;
  await stage.restart();
  await Promise.all(requests);
}

function coverage(points: Point[]): Finding[] {
  const hits = (some: Point[]): number => some.filter(({ isHit }) => isHit).length;
  return [
    atLeast('Crash points hit', Math.max(1, points.length), hits(points)),
    ...[...groupBy(points, ({ pathName }) => pathName)].flatMap(([pathName, ofPath]) =>
      [...groupBy(ofPath, ({ step }) => step)].map(([step, sides]) => ({
        what: `${pathName}: ${step.replace(/ #1$/, '')}`,
        observed: sides.map(({ side, isHit }) => (isHit ? side : `not ${side}`)).join(', '),
      })),
    ),
  ];
}
