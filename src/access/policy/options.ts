import type { Argument } from "./words.ts";

export interface Options {
  flags: { name: string; value?: string }[];
  operands: Argument[];
  /** The operands that follow `--`, if it is there. */
  afterDashes?: Argument[];
  /** Values of flags that follow an operand. BSD programs stop reading flags there, and open these as files. */
  lateValues: string[];
}

export function hasFlag(options: Options, ...names: string[]): boolean {
  return options.flags.some((flag) => names.includes(flag.name));
}

/**
 * Reads arguments as getopt would, or returns nothing if one is not in `known`: a list such as "-l -n= --color",
 * in which `=` marks a flag that needs a value, and `-0` stands for any number.
 */
export function readOptions(args: Argument[], known: string): Options | undefined {
  const listed = new Set(known.split(/\s+/));
  const options: Options = { flags: [], operands: [], lateValues: [] };
  const remaining = [...args];
  for (let arg = remaining.shift(); arg; arg = remaining.shift()) {
    if (arg.text === "--") {
      return { ...options, operands: [...options.operands, ...remaining], afterDashes: remaining };
    }
    if (!/^-./.test(arg.text)) {
      options.operands.push(arg);
      continue;
    }
    for (const flag of splitFlags(arg.text, listed)) {
      const needsValue = listed.has(`${flag.name}=`);
      if (!needsValue && !listed.has(flag.name)) return undefined;
      if (needsValue && flag.value === undefined) {
        const value = remaining.shift();
        if (!value || value.matches.length > 0) return undefined;
        flag.value = value.text;
        if (options.operands.length > 0) options.lateValues.push(value.text);
      }
      options.flags.push(flag);
    }
  }
  return options;
}

function splitFlags(text: string, listed: Set<string>): Options["flags"] {
  if (/^-\d+$/.test(text) && listed.has("-0")) return [{ name: "-0" }];
  if (text.startsWith("--")) {
    const [name = "", ...value] = text.split("=");
    return [{ name, value: value.length > 0 ? value.join("=") : undefined }];
  }
  const flags: Options["flags"] = [];
  for (let index = 1; index < text.length; index++) {
    const name = `-${text[index]}`;
    if (listed.has(`${name}=`)) return [...flags, { name, value: text.slice(index + 1) || undefined }];
    flags.push({ name });
  }
  return flags;
}
