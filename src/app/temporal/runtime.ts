import { makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import type { Logger } from 'pino';

let currentLog: Logger | undefined;

/** Sends the SDK's log to ours. Its runtime is one to a process, and must be set up before any connection. */
export function useRuntime(log: Logger): void {
  const isInstalled = currentLog !== undefined;
  currentLog = log;
  if (isInstalled) return;

  const forward =
    (level: 'debug' | 'warn' | 'error') =>
    (message: string, { error, taskToken: _taskToken, ...fields }: Record<string, unknown> = {}): void =>
      currentLog?.[level]({ ...fields, err: error }, message);
  const [debug, warn, error] = [forward('debug'), forward('warn'), forward('error')];
  Runtime.install({
    logger: {
      trace: () => undefined,
      debug,
      info: debug,
      warn,
      error,
      log: (level, ...entry) => (level === 'ERROR' ? error : level === 'WARN' ? warn : debug)(...entry),
    },
    // The service decides the order of shutdown.
    shutdownSignals: [],
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} },
    },
  });
}
