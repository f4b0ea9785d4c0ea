import { randomUUID } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { Client } from '@temporalio/client';
import { NativeConnection, Worker } from '@temporalio/worker';
import { createLog } from '../../src/app/log.js';
import { useRuntime } from '../../src/app/temporal/runtime.js';
import { BUNDLER_OPTIONS } from '../../src/app/workflow-bundle.js';

export interface EmptyWorkflow {
  taskQueue: string;
  /** Starts one eagerly and waits for it to close. */
  run: () => Promise<void>;
  stop: () => Promise<void>;
}

export async function startEmptyWorker(address: string): Promise<EmptyWorkflow> {
  useRuntime(createLog('error', process.stderr));
  const connection = await NativeConnection.connect({ address });
  const client = new Client({ connection });
  const taskQueue = 'empty';
  const workflowsPath = fileURLToPath(new URL('workflows.js', import.meta.url));
  const worker = await Worker.create({
    connection,
    taskQueue,
    workflowsPath,
    bundlerOptions: BUNDLER_OPTIONS,
    maxConcurrentWorkflowTaskExecutions: 200,
  });
  const running = worker.run();
  return {
    taskQueue,
    run: () =>
      client.workflow.execute('empty', { taskQueue, workflowId: randomUUID(), requestEagerStart: true }),
    async stop() {
      worker.shutdown();
      await running;
      await connection.close();
    },
  };
}
