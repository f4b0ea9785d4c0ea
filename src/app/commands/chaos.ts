import { z } from 'zod';
import { runChaos, takesPayments } from '../chaos/index.js';
import { RUN_NAMES } from '../chaos/run-names.js';
import { formatReport } from '../chaos/table.js';
import { StartupError } from '../startup-error.js';

function wholeNumber(least: number, most: number): z.ZodType<number> {
  return z
    .string()
    .refine(
      (text) => /^\d+$/.test(text) && Number(text) >= least && Number(text) <= most,
      `must be a whole number from ${least} to ${most}`,
    )
    .transform(Number);
}

const ChaosOptions = z.object({
  run: z.enum(RUN_NAMES),
  seed: wholeNumber(0, 2 ** 31 - 1),
  payments: wholeNumber(1, 20_000).optional(),
  logs: z.string().optional(),
  json: z.boolean().optional(),
});

export async function chaos(given: unknown): Promise<void> {
  const { data, error } = ChaosOptions.safeParse(given);
  if (error) {
    throw new StartupError(error.issues.map(({ path, message }) => `--${path.join()} ${message}.`).join(' '));
  }
  const { run, seed, payments, logs, json } = data;
  if (payments !== undefined && !takesPayments(run)) {
    throw new StartupError(`The ${run} run makes as many payments as it needs. Leave out --payments.`);
  }
  const report = await runChaos(run, { seed, payments, logFolder: logs, onProgress: console.error });
  console.log(json ? JSON.stringify(report, null, 2) : `\n${formatReport(report)}`);
  if (report.violations.length > 0) process.exitCode = 1;
}
