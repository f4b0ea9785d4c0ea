import { Client, Connection, WorkflowNotFoundError, type ConnectionLike } from '@temporalio/client';
import { SECOND_MS } from '../../domain/clock.js';
import { workflowIdOf, type Run, type Signal } from '../../domain/runs.js';
import type { Config } from '../config.js';
import { connectionOptions } from './connection.js';

/** Shorter than the writer's lease on an outbox row, so the relay does not repeat a call still under way. */
const CALL_TIMEOUT_MS = 4 * SECOND_MS;
const LIST_TIMEOUT_MS = 60 * SECOND_MS;

/** All that the service asks of Temporal. It connects lazily, so requests are taken while Temporal is down. */
export class Engine {
  readonly #connection: Connection;
  readonly #client: Client;
  #eagerClient: Client | undefined;

  constructor(private readonly config: Config) {
    // No retry interceptor: the outbox is the one layer that retries.
    this.#connection = Connection.lazy({
      ...connectionOptions(config),
      interceptors: [],
      channelArgs: { 'grpc.max_reconnect_backoff_ms': 2 * SECOND_MS },
    });
    this.#client = new Client({ connection: this.#connection, namespace: config.TEMPORAL_NAMESPACE });
  }

  /** Starts on a worker's own connection hand it the first task directly, which saves a trip through the queue. */
  startEagerlyOn(connection: ConnectionLike | undefined): void {
    this.#eagerClient = connection && new Client({ connection, namespace: this.config.TEMPORAL_NAMESPACE });
  }

  /** Harmless if the run is open. If it has closed, a new one finds nothing left to do. */
  async start(run: Run): Promise<void> {
    const client = this.#eagerClient ?? this.#client;
    await client.withDeadline(Date.now() + CALL_TIMEOUT_MS, () =>
      client.workflow.start(run.workflow, {
        workflowId: workflowIdOf(run),
        args: [run.id],
        taskQueue: this.config.TEMPORAL_TASK_QUEUE,
        workflowIdConflictPolicy: 'USE_EXISTING',
        requestEagerStart: client === this.#eagerClient,
      }),
    );
  }

  async signal(run: Run, signal: Signal): Promise<void> {
    const client = this.#client;
    const args = 'waitId' in signal ? [signal.waitId] : [];
    try {
      await client.withDeadline(Date.now() + CALL_TIMEOUT_MS, () =>
        client.workflow.getHandle(workflowIdOf(run)).signal(signal.name, ...args),
      );
    } catch (error) {
      // A run that starts later reads the news from PostgreSQL, so it has no need of the signal.
      if (!(error instanceof WorkflowNotFoundError)) throw error;
    }
  }

  /** A thousand to a call, so that suspended runs cost no query each. */
  listOpenWorkflowIds(): Promise<Set<string>> {
    return this.#client.withDeadline(Date.now() + LIST_TIMEOUT_MS, async () => {
      const ids = new Set<string>();
      const query = `ExecutionStatus = 'Running' AND TaskQueue = ${JSON.stringify(this.config.TEMPORAL_TASK_QUEUE)}`;
      for await (const { workflowId } of this.#client.workflow.list({ query, pageSize: 1000 }))
        ids.add(workflowId);
      return ids;
    });
  }

  close(): Promise<void> {
    return this.#connection.close();
  }
}
