import { join } from 'node:path';
import { findOnPath, findProgram, fromCondaForge, fromSdkDownload } from './programs.js';
import type { OnProgress } from './progress.js';

/** The path of the Temporal CLI, which contains the dev server. */
export function findTemporal(onProgress?: OnProgress): Promise<string> {
  return findProgram(
    [
      () => findOnPath('temporal'),
      async () => {
        const bin = await fromCondaForge('temporalio-cli', onProgress);
        return bin && join(bin, 'temporal');
      },
      () =>
        fromSdkDownload('temporal-cli', onProgress, async (executable) => {
          const { TestWorkflowEnvironment } = await import('@temporalio/testing');
          const server = { executable, startupTimeout: 60_000 };
          await (await TestWorkflowEnvironment.createLocal({ server })).teardown();
        }),
    ],
    'The Temporal CLI was not found and could not be installed. Put `temporal` on PATH: https://docs.temporal.io/cli',
  );
}
