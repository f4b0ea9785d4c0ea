import { z } from 'zod';
import { audit as runAudit, AUDIT_DAYS } from '../../../activities/audit.js';
import { isGatewayTrouble } from '../../../activities/resilience/retrying.js';
import { systemClock } from '../../domain/clock.js';
import { parseInput } from '../../domain/input/fields.js';
import { assemble } from '../assemble.js';
import { Config, readSettings, type Environment } from '../config.js';
import { withDatabase } from '../database.js';
import { withDevDefaults } from '../local/dev-settings.js';
import { createLog } from '../log.js';
import { StartupError } from '../startup-error.js';

const Options = z.object({ days: z.coerce.number().int().min(1).max(3660).default(AUDIT_DAYS) });

/** Takes the service's settings. Whatever it queues is delivered by the running service, or by the next to start. */
export async function audit(environment: Environment, options: unknown): Promise<void> {
  const { days } = parseInput(Options, options);
  const settings = await withDevDefaults(environment);
  const config = readSettings(Config, settings);
  const { charges, refunds, mended, differences } = await withDatabase(settings, async (db) => {
    const parts = assemble(config, { db, log: createLog('silent'), clock: systemClock, random: Math.random });
    try {
      return await runAudit(parts, { days, onDifference: ({ summary }) => console.log(summary) });
    } catch (failure) {
      throw isGatewayTrouble(failure)
        ? new StartupError(`The audit could not finish: ${failure.message}.`)
        : failure;
    } finally {
      await parts.engine.close();
    }
  });
  console.log(`Checked ${charges} charges and ${refunds} refunds from the last ${days} days.`);
  if (mended > 0) console.log(`Caught up on ${mended} that our books had missed.`);
  console.log(
    differences === 0 ? 'The books agree.' : `Differences, now in the attention queue: ${differences}.`,
  );
  if (differences > 0) process.exitCode = 1;
}
