import fc from "fast-check";
import { expect, test } from "vitest";
import { CommandTable, SHELL_COMMAND } from "./table.ts";

const table = new CommandTable();
table.add({ name: SHELL_COMMAND });
const space = fc.string({ unit: fc.constantFrom(" ", "\t", "\r\n", "\u00A0", "\uFEFF") });
const text = fc.string({ unit: fc.constantFrom("/help", "!", "/", "-", " ", "\n", "a", "😀", "|", "\0") });

test("a command is found in any letter case and spacing, and its arguments arrive as typed", () => {
  const property = fc.property(space, fc.mixedCase(fc.constant("help")), space, text, (lead, name, gap, args) => {
    expect(table.match(`${lead}/${name} ${gap}${args}`)).toMatchObject({
      command: { name: "help" },
      args: args.trim(),
    });
  });
  fc.assert(property, { seed: 6 });
});

test("text that only holds a command, or only looks like one, is for the agent", () => {
  const opening = fc.constantFrom(
    "a",
    "> ",
    "//",
    "/ ",
    "/helps",
    "/help/",
    "/constructor ",
    "/__proto__ ",
    "!!",
    "! ",
    "![",
  );
  fc.assert(
    fc.property(opening, text, (start, rest) => table.match(start + rest) === undefined),
    { seed: 6 },
  );
});
