import { fileURLToPath } from 'node:url';

const runsFromSource = import.meta.url.endsWith('.ts');

/** The workflow code that `npm run build` bundled, so that a worker starts without running webpack. */
export const workflowBundlePath: string = fileURLToPath(
  new URL(runsFromSource ? '../../dist/workflow-bundle.js' : '../../workflow-bundle.js', import.meta.url),
);
