import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { sql } from 'kysely';
import { inParallel } from '../../src/app/chaos/pacing.js';
import { CLI_PATH } from '../../src/app/local/throwaway-stack.js';
import { expectStatus, peakMbDuring } from '../support/measure.js';
import { withRig, type Bench } from '../support/rig.js';
import { Side } from '../support/side.js';

/** `holdfast audit` over books that agree, at two sizes. */
export function audit({ report, scaled }: Bench): Promise<void> {
  return withRig(async (rig) => {
    const side = await Side.start(rig, 'audit');
    const { id } = expectStatus(await side.book(), 201);
    await rig.sandbox.setWebhookTargets([]);
    let planted = 0;

    async function peakMbAt(charges: number): Promise<number> {
      const intents = await inParallel(charges - planted, 16, async () => {
        return (await rig.sandbox.plantCharge({ amount: 750, currency: 'eur' })).intentId;
      });
      planted = charges;
      await sql`
        insert into ledger (id, reservation_id, payment_id, kind, method, amount_minor, currency, reference, actor, at)
        select intent, ${id}, intent, 'payment', 'gateway', 750, 'EUR', intent, 'bench', ${new Date()}
        from unnest(${intents}::text[]) intent`.execute(side.db);

      const startedAt = performance.now();
      const command = spawn(process.execPath, [CLI_PATH, 'audit'], {
        env: { ...rig.environment, ...side.settings },
        stdio: 'ignore',
      });
      const peakMb = await peakMbDuring(command.pid ?? 0, once(command, 'exit'));
      if (command.exitCode !== 0) throw new Error('The audit found differences in books that agree');
      report.figure(`Audit of ${charges} charges`, 'seconds', [(performance.now() - startedAt) / 1000]);
      report.figure(`Audit of ${charges} charges: peak memory`, 'MB', [peakMb]);
      return peakMb;
    }

    const smallMb = await peakMbAt(scaled(3000));
    report.ratio('auditMemoryLargeVsSmall', [await peakMbAt(scaled(30_000))], [smallMb]);
    await side.stop();
  });
}
