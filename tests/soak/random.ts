import { createHash } from "node:crypto";

/** Each purpose has a stream of its own, so that the seed fixes its choices however the others are timed. */
export class Random {
  readonly #name: string;
  #drawn = 0;

  constructor(seed: string, purpose: string) {
    this.#name = `${seed} ${purpose}`;
  }

  /** A whole number from `least` to `most`. */
  between(least: number, most: number): number {
    const digest = createHash("sha256")
      .update(`${this.#name} ${this.#drawn++}`)
      .digest();
    return least + (digest.readUInt32BE() % (most - least + 1));
  }

  pick<Item>(items: Item[]): Item {
    return items[this.between(0, items.length - 1)];
  }

  shuffled<Item>(items: Item[]): Item[] {
    const left = [...items];
    return items.map(() => left.splice(this.between(0, left.length - 1), 1)[0]);
  }
}
