import { setTimeout as sleep } from 'node:timers/promises';
import { NativeConnection, Worker, type WorkerOptions } from '@temporalio/worker';
import type { Logger } from 'pino';
import type { Activities } from '../../../activities/index.js';
import { SECOND_MS } from '../../domain/clock.js';
import type { Config } from '../config.js';
import { workflowBundlePath } from '../workflow-bundle.js';
import { connectionOptions } from './connection.js';
import type { Engine } from './engine.js';
import { useRuntime } from './runtime.js';

export interface WorkerSetup {
  config: Config;
  log: Logger;
  engine: Engine;
  activities: Activities;
  options?: Partial<WorkerOptions>;
}

export interface RunningWorker {
  stop: () => Promise<void>;
}

const RECONNECT_AFTER_MS = 2 * SECOND_MS;
/** A first charge holds a workflow task slot for as long as the gateway takes. */
const CHARGES_IN_FLIGHT = 200;

const TUNING: Partial<WorkerOptions> = {
  maxConcurrentWorkflowTaskExecutions: CHARGES_IN_FLIGHT,
  maxConcurrentLocalActivityExecutions: CHARGES_IN_FLIGHT,
  // Suspended runs beyond this leave memory. Their histories are short, so replaying one is cheap.
  maxCachedWorkflows: 2 * CHARGES_IN_FLIGHT,
  // How long a run waits for its dead worker before another takes it.
  stickyQueueScheduleToStartTimeout: '3s',
  shutdownGraceTime: '20s',
};

/** Keeps a worker running until stopped, waiting out a Temporal that is down. Resolves after its first try. */
export async function runWorker({
  config,
  log,
  engine,
  activities,
  options,
}: WorkerSetup): Promise<RunningWorker> {
  useRuntime(log);
  const stopping = new AbortController();
  const stopped = new Promise((resolve) => stopping.signal.addEventListener('abort', resolve));

  async function work(onStarted: () => void): Promise<void> {
    const connection = await NativeConnection.connect(connectionOptions(config));
    try {
      const worker = await Worker.create({
        connection,
        namespace: config.TEMPORAL_NAMESPACE,
        taskQueue: config.TEMPORAL_TASK_QUEUE,
        workflowBundle: { codePath: workflowBundlePath },
        activities,
        ...TUNING,
        ...options,
      });
      const running = worker.runUntil(stopped.then(() => engine.startEagerlyOn(undefined)));
      engine.startEagerlyOn(connection);
      onStarted();
      await running;
    } finally {
      engine.startEagerlyOn(undefined);
      await connection.close();
    }
  }

  async function keepWorking(onTried: () => void): Promise<void> {
    while (!stopping.signal.aborted) {
      await work(onTried).catch(async (error: unknown) => {
        log.error({ err: error }, 'The worker cannot use Temporal, and will try again');
        onTried();
        await Promise.race([sleep(RECONNECT_AFTER_MS), stopped]);
      });
    }
  }

  let finished: Promise<void>;
  await new Promise<void>((resolve) => {
    finished = keepWorking(resolve);
  });
  return {
    stop: () => {
      stopping.abort();
      return finished;
    },
  };
}
