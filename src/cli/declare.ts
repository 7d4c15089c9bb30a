import { InvalidArgumentError } from "commander";

/** An action that loads a file of `commands/` and calls one of its functions with the arguments, then the options. */
export function run<Name extends string>(load: () => Promise<Record<Name, (...args: never[]) => unknown>>, name: Name) {
  return async (...args: unknown[]) => {
    await (await load())[name](...(args as never[]));
  };
}

/** For a flag that may be repeated. */
export const collect = (value: string, earlier: string[] = []) => [...earlier, value];

export function wholeNumber(value: string): number {
  if (!/^\d+$/.test(value)) throw new InvalidArgumentError("It takes a whole number.");
  return Number(value);
}
