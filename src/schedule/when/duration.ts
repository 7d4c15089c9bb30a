const UNITS: [name: string, spelling: RegExp, ms: number][] = [
  ["week", /^(w|wks?|weeks?)$/, 604_800_000],
  ["day", /^(d|days?)$/, 86_400_000],
  ["hour", /^(h|hrs?|hours?)$/, 3_600_000],
  ["minute", /^(m|mins?|minutes?)$/, 60_000],
  ["second", /^(s|secs?|seconds?)$/, 1000],
];
const COUNTING_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split(" ");
const OTHER_WORDS = { a: 1, an: 1, other: 2, half: 0.5, fifteen: 15, twenty: 20, thirty: 30, forty: 40, ninety: 90 };
const NUMBERS = new Map([
  ...COUNTING_WORDS.map((word, value) => [word, value] as const),
  ...Object.entries(OTHER_WORDS),
]);

const unitMs = (word = "") => UNITS.find(([, spelling]) => spelling.test(word))?.[2];

/** Milliseconds for `90m`, `an hour and 30 minutes` or just `hour`. Undefined unless every word is understood. */
export function parseDuration(text: string): number | undefined {
  const spaced = text
    .replace(/\bhalf an?\b/, "half")
    .replace(/([a-z]+) and a half$/, "$1 half $1")
    .replace(/(?<=\d)(?=[a-z])|(?<=[a-z])(?=\d)/g, " ");
  const words = spaced.split(/[\s,]+/).filter((word) => word && word !== "and");
  if (words.length < 2) return unitMs(words[0]);
  let totalMs = 0;
  for (let index = 0; index < words.length; index += 2) {
    const [number = "", unit] = words.slice(index, index + 2);
    const count = /^\d+(\.\d+)?$/.test(number) ? Number(number) : NUMBERS.get(number);
    const eachMs = unitMs(unit);
    if (count === undefined || eachMs === undefined) return undefined;
    totalMs += count * eachMs;
  }
  return Math.round(totalMs);
}

/** In the largest unit that measures it exactly. */
export function describeInterval(everyMs: number): string {
  const [name, , eachMs] = UNITS.find(([, , ms]) => everyMs % ms === 0) ?? ["second", undefined, 1000];
  return everyMs === eachMs ? `Every ${name}` : `Every ${everyMs / eachMs} ${name}s`;
}
