import type { Finding, Report } from './report.js';

const VIOLATIONS_SHOWN = 20;

/** The report as a person reads it. */
export function formatReport({ run, seed, payments, seconds, findings, violations }: Report): string {
  const rows = [
    ['', 'Expected', 'Observed', ''],
    ...findings.map((row) => [row.what, row.expected ?? '', String(row.observed), verdictOn(row)]),
  ];
  const widthOf = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  const table = rows.map((row) => row.map((cell, column) => cell.padEnd(widthOf(column))).join('  '));
  const unshown = violations.length - VIOLATIONS_SHOWN;

  return [
    `Run ${run}, seed ${seed}, ${payments} payments, ${seconds} s`,
    '',
    ...table.map((line) => line.trimEnd()),
    '',
    ...violations.slice(0, VIOLATIONS_SHOWN).map(({ rule, detail }) => `${rule}: ${detail}`),
    ...(unshown > 0 ? [`There are ${unshown} more; --json lists them all.`] : []),
    violations.length === 0 ? 'Every promise was kept.' : `FAILED. Violations: ${violations.length}.`,
  ].join('\n');
}

function verdictOn({ isMet, isTarget }: Finding): string {
  if (isMet === undefined) return '';
  if (isMet) return 'ok';
  return isTarget ? 'target missed' : 'BROKEN';
}
