import { MAX_SPOTS } from '../../domain/lots/save-lot.js';
import { invalidField } from '../../domain/refusal.js';

const NUMBERED = /^(\D*)([1-9]\d{0,8})$/;
/** Such as `A1, A2`, `A1-A25` or `1 to 25`. Some lots do call one spot `P1-25`, so we ask and do not guess. */
const LOOKS_LIKE_SEVERAL = /[,;]|^(\D*)\d+(?:[\s–—-]|to)+\1?\d+\b/i;
/** Before a line, it makes the line a name even if it looks like several. */
const LITERALLY = '\\';

/** One name to a line, or a range such as `A1..A25`. */
export function readSpotList(field: string, typed = ''): string[] {
  const names: string[] = [];
  for (const line of typed
    .split('\n')
    .map((text) => text.trim())
    .filter(Boolean)) {
    if (line.startsWith(LITERALLY)) names.push(line.slice(1));
    else if (LOOKS_LIKE_SEVERAL.test(line)) throw invalidField(field, hintFor(line));
    else names.push(...(line.includes('..') ? readRange(field, line) : [line]));
    if (names.length > MAX_SPOTS) throw invalidField(field, `must be no more than ${MAX_SPOTS}`);
  }
  return names;
}

function hintFor(line: string): string {
  return `has “${line}”, which looks like several spots. Put one on each line, or write a range as A1..A25. If it is one spot, write ${LITERALLY}${line}`;
}

function readRange(field: string, line: string): string[] {
  const [first, last, ...more] = line.split('..').map((end) => numbered(end.trim()));
  const length =
    first && last && more.length === 0 && first.prefix === last.prefix ? last.number - first.number + 1 : 0;
  if (!first || length < 1 || length > MAX_SPOTS)
    throw invalidField(field, `has ${line}, which is not a range like A1..A25`);
  return Array.from({ length }, (_, index) => `${first.prefix}${first.number + index}`);
}

/** The shortest text that `readSpotList` reads back as these names. */
export function writeSpotList(names: string[] = []): string {
  const runs: { first: string; last: string }[] = [];
  for (const name of names) {
    const run = runs.at(-1);
    const previous = run && !needsEscape(run.last) ? numbered(run.last) : undefined;
    if (run && previous && numbered(name) && name === `${previous.prefix}${previous.number + 1}`)
      run.last = name;
    else runs.push({ first: name, last: name });
  }
  return runs
    .map(({ first, last }) =>
      first !== last ? `${first}..${last}` : needsEscape(first) ? LITERALLY + first : first,
    )
    .join('\n');
}

function needsEscape(name: string): boolean {
  return name.includes('..') || LOOKS_LIKE_SEVERAL.test(name) || name.startsWith(LITERALLY);
}

function numbered(name: string): { prefix: string; number: number } | undefined {
  const [, prefix, digits] = NUMBERED.exec(name) ?? [];
  return prefix === undefined ? undefined : { prefix, number: Number(digits) };
}
