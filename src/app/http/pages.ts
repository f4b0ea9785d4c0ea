import type { Router } from 'express';
import { Refusal } from '../../domain/refusal.js';
import type { Outcomes } from '../../domain/reservations/outcomes.js';
import { workflowIdOf } from '../../domain/runs.js';
import { SandboxClient } from '../../sandbox/client.js';
import { FAULT_MODES } from '../../sandbox/types.js';
import { webRoutes } from '../../web/index.js';
import type { Parts } from '../assemble.js';
import { addressOf, type Doorkeeper } from './doorkeeper.js';
import { toProblem } from './problems.js';
import { ChargeableLot } from './routes/lots.js';

/** The driver's pages and the staff console. The sandbox panel exists only with a `sandboxUrl`. */
export function pageRoutes(
  { store, config, log }: Parts,
  outcomes: Outcomes,
  { sandboxUrl, doorkeeper }: { sandboxUrl?: string | undefined; doorkeeper: Doorkeeper },
): Router {
  const { TEMPORAL_UI_URL, TEMPORAL_NAMESPACE } = config;
  return webRoutes({
    store,
    outcomes,
    addressOf,
    limitRate: doorkeeper.limitPages,
    checkKey: (request, key) => doorkeeper.checkTypedKey(request, key),
    LotRequest: ChargeableLot,
    sandbox: sandboxUrl ? { client: new SandboxClient(sandboxUrl), modes: FAULT_MODES } : undefined,
    linkToRun: (run) =>
      TEMPORAL_UI_URL &&
      `${TEMPORAL_UI_URL}/namespaces/${encodeURIComponent(TEMPORAL_NAMESPACE)}/workflows/${workflowIdOf(run)}`,
    report(error, requestId) {
      const { status } = toProblem(error);
      if (status >= 500 && !(error instanceof Refusal)) log.error({ err: error, requestId }, 'A page failed');
      return status;
    },
  });
}
