/** One use of a feature. It throws if the answer is a refusal, or a quick failure would count as speed. */
export interface Probe {
  name: string;
  run(): Promise<unknown>;
}

/** The commonest word of the large store, a rare one, and one that it lacks. */
export const SEARCHES = ["word1", "word2 word29000", "absent"];
