import { Command, InvalidArgumentError, Option } from 'commander';
import { audit } from './sections/audit.js';
import { outbox } from './sections/outbox.js';
import { overload } from './sections/overload.js';
import { resilience } from './sections/resilience.js';
import { saga } from './sections/saga.js';
import { soak } from './sections/soak.js';
import { start } from './sections/start.js';
import { storeSize } from './sections/store-size.js';
import { waits } from './sections/waits.js';
import { Report } from './support/report.js';

const SECTIONS = { saga, 'store-size': storeSize, resilience, waits, outbox, audit, start, soak, overload };
type Section = keyof typeof SECTIONS;

function positive(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('It must be a number above 0.');
}

const options = new Command('npm run bench --')
  .description('Benchmarks Holdfast on throwaway stacks. Progress goes to standard error.')
  .option('--json', 'print JSON')
  .addOption(
    new Option('--only <sections...>', 'run these sections')
      .choices(Object.keys(SECTIONS))
      .default(['saga', 'store-size']),
  )
  .addOption(new Option('--all', 'run every section').implies({ only: Object.keys(SECTIONS) }))
  .option('--rounds <rounds>', 'how often each side is measured', positive, 3)
  .option('--scale <scale>', 'multiplies every size, such as 0.1 for a quick look', positive, 1)
  .parse()
  .opts<{ json?: boolean; only: Section[]; rounds: number; scale: number }>();

const report = new Report();
for (const name of options.only) {
  const progress = (message: string): void =>
    console.error(`[${Math.round(process.uptime())} s] ${name}: ${message}`);
  progress('Starting');
  await SECTIONS[name]({
    report,
    rounds: options.rounds,
    scaled: (size) => Math.ceil(size * options.scale),
    progress,
  });
}
console.log(
  options.json
    ? JSON.stringify({ ...report.toJSON(), scale: options.scale }, null, 2)
    : `\n${report.toString()}`,
);
