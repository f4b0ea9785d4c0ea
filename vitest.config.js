import { defineConfig } from 'vitest/config';
import { browserTestsToLeaveOut } from './test/web/find-chromium.ts';

export default defineConfig({
  // Tests lie outside tsconfig.json, so they are told about JSX here.
  oxc: { jsx: { runtime: 'automatic', importSource: 'preact' } },
  test: {
    include: ['test/**/*.test.{ts,tsx}'],
    exclude: browserTestsToLeaveOut(),
    globalSetup: 'test/support/global-setup.ts',
    // Temporal's native module is not safe in worker threads.
    pool: 'forks',
    // Most files run a Temporal server and a worker of their own.
    maxWorkers: 2,
    // These only end a hung test. No test depends on speed.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000 } },
  },
});
