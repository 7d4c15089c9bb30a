import fc from "fast-check";
import { expect, test } from "vitest";
import { splitDeclarations } from "./declarations.ts";

const AGENTS = `# Rules
### not-a-job
Cron: * * * * *

## Cron Jobs
### briefing
Cron: 0 8 * * *
Instruction: Sum up the news.
Keep it short.
<!--
### retired
Cron: 0 9 * * *
-->
## Hooks
### startup
Instruction: Say hello.
## Examples
\`\`\`
## Cron Jobs
### example
Cron: 0 7 * * *
\`\`\`
`;

test.each([
  ["clean", AGENTS],
  ["CRLF", AGENTS.replaceAll("\n", "\r\n")],
  ["blank lines", AGENTS.replaceAll("\n", "\n\n")],
  ["other case", AGENTS.replace(/Cron Jobs|Hooks|Cron:|Instruction:/g, (word) => word.toUpperCase())],
  ["a comment's opening in a sentence", `Write notes after \`<!--\`.\n${AGENTS}`],
  ["bold bullets", AGENTS.replace(/^(Cron|Instruction):/gm, "- **$1:**")],
])("AGENTS.md declares its jobs and hooks, and nothing else: %s", (_, text) => {
  expect(splitDeclarations("AGENTS.md", text).declarations).toEqual([
    { kind: "cron", name: "briefing", fields: { cron: "0 8 * * *", instruction: "Sum up the news.\nKeep it short." } },
    { kind: "hook", name: "startup", fields: { instruction: "Say hello." } },
  ]);
});

test("the persona loses only what the scheduler takes", () => {
  const own = "## Hooks\nCall hooks at the top level.\n### useTimer\nInterval: in milliseconds.";
  const { rest } = splitDeclarations(
    "AGENTS.md",
    `${own}\n## Cron Jobs:\n### a\nCron: @daily\nInstruction: Hi\n## Style`,
  );
  expect(rest).toBe(`${own}\n## Style`);
});

test("a heartbeat needs no heading, and a schedule no space after its colon", () => {
  expect(splitDeclarations("HEARTBEAT.md", "Cron:*/5 * * * *\nInstruction: Look").declarations).toEqual([
    { kind: "heartbeat", name: "heartbeat", fields: { cron: "*/5 * * * *", instruction: "Look" } },
  ]);
});

test("jobs come back as they were written, whatever surrounds them, and the rest is left whole", () => {
  const word = fc.stringMatching(/^[a-z]{1,8}$/);
  const job = fc.record({ name: word, cron: fc.constantFrom("* * * * *", "@daily"), instruction: word });
  const example = "## Cron Jobs\n### x\nCron: @daily\nInstruction: x";
  const noise = fc.constantFrom(
    `\`\`\`\n${example}\n\`\`\``,
    `<!--\n${example}\n-->`,
    "## Hooks",
    "Cron: x",
    "```a``` <!--",
  );
  const ending = fc.constantFrom("\n", "\r\n", "\r");
  const property = fc.property(fc.array(job, { minLength: 1 }), fc.array(noise), ending, (jobs, others, lineEnd) => {
    const persona = ["# Rules", ...others].join("\n");
    const written = jobs.map(
      ({ name, cron, instruction }) => `### ${name}\nCron: ${cron}\nInstruction: ${instruction}`,
    );
    const text = [persona, "## Cron Jobs", ...written, persona].join("\n").replaceAll("\n", lineEnd);
    expect(splitDeclarations("AGENTS.md", text)).toEqual({
      declarations: jobs.map(({ name, ...fields }) => ({ kind: "cron", name, fields })),
      rest: `${persona}\n${persona}`,
    });
  });
  fc.assert(property, { seed: 3, numRuns: 200 });
});
