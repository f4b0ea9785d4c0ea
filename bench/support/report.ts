import { availableParallelism, cpus, totalmem } from 'node:os';
import { median } from './measure.js';

interface Spread {
  median: number;
  min: number;
  max: number;
}

type Target = { atLeast: number } | { atMost: number };

/** Gathers figures, and ratios of figures taken in the same round. */
export class Report {
  readonly #figures = new Map<string, Spread & { unit: string }>();
  readonly #ratios = new Map<string, Spread & { target?: Target }>();

  figure(name: string, unit: string, values: number[]): void {
    this.#figures.set(name, { ...spreadOf(values), unit });
  }

  ratio(name: string, over: number[], under: number[], target?: Target): void {
    this.#ratios.set(name, { ...spreadOf(ratiosOf(over, under)), target });
  }

  toJSON(): object {
    return {
      machine: describeMachine(),
      ratios: Object.fromEntries([...this.#ratios].map(([name, spread]) => [name, spread.median])),
      ratioSpreads: Object.fromEntries(this.#ratios),
      figures: Object.fromEntries(this.#figures),
    };
  }

  toString(): string {
    const line = (name: string, { median: middle, min, max }: Spread, note: string): string =>
      `${name.padEnd(52)}${String(middle).padStart(9)}  ${(min === max ? '' : `(${min} to ${max})`).padEnd(20)} ${note}`;
    return [
      describeMachine(),
      '\nMedians, with the lowest and highest round',
      ...[...this.#figures].map(([name, figure]) => line(name, figure, figure.unit)),
      '\nRatios',
      ...[...this.#ratios].map(([name, ratio]) => line(name, ratio, verdict(ratio.median, ratio.target))),
    ].join('\n');
  }
}

export function ratiosOf(over: number[], under: number[]): number[] {
  return over.map((value, round) => value / (under[round] ?? NaN));
}

function spreadOf(values: number[]): Spread {
  const rounded = (value: number): number => Number(value.toPrecision(Math.abs(value) >= 1000 ? 6 : 3));
  return {
    median: rounded(median(values)),
    min: rounded(Math.min(...values)),
    max: rounded(Math.max(...values)),
  };
}

function verdict(value: number, target: Target | undefined): string {
  if (!target) return '';
  const [sign, limit, isMet] =
    'atLeast' in target
      ? ['≥', target.atLeast, value >= target.atLeast]
      : ['≤', target.atMost, value <= target.atMost];
  return `target ${sign} ${limit}: ${isMet ? 'met' : 'MISSED'}`;
}

function describeMachine(): string {
  return `${availableParallelism()} cores (${cpus()[0]?.model}), ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`;
}
