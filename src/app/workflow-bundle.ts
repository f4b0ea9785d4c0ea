import { fileURLToPath } from 'node:url';

const runsFromSource = import.meta.url.endsWith('.ts');

/** Loaded once and shared by every run, instead of once for each. */
export const BUNDLER_OPTIONS = { preloadModules: ['@temporalio/workflow'] };

/** The workflow code that `npm run build` bundled, so that a worker starts without running webpack. */
export const workflowBundlePath: string = fileURLToPath(
  new URL(runsFromSource ? '../../dist/workflow-bundle.js' : '../../workflow-bundle.js', import.meta.url),
);
