import { uniformInt } from 'pure-rand/distribution/uniformInt';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';

/** A run's own choices, repeated by its seed. */
export class Dice {
  readonly #source: ReturnType<typeof xoroshiro128plus>;

  constructor(seed: number) {
    this.#source = xoroshiro128plus(seed);
    // The first numbers from neighbouring seeds are alike.
    this.#source.jump();
  }

  between(least: number, most: number): number {
    return uniformInt(this.#source, least, most);
  }

  shuffled<Item>(items: Item[]): Item[] {
    const left = [...items];
    return items.flatMap(() => left.splice(this.between(0, left.length - 1), 1));
  }
}
