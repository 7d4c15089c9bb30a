/** Runs the work for each key one piece at a time, in order. */
export class Locks {
  readonly #tails = new Map<string, Promise<unknown>>();

  hold<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const result = (this.#tails.get(key) ?? Promise.resolve()).then(work);
    const tail = result.catch(() => {}).finally(() => this.#tails.get(key) === tail && this.#tails.delete(key));
    this.#tails.set(key, tail);
    return result;
  }
}
