import { expect, test } from "vitest";
import { parseDeclarations } from "./workspace-files.ts";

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
  ["bold bullets", AGENTS.replace(/^(Cron|Instruction):/gm, "- **$1:**")],
])("AGENTS.md declares its jobs and hooks, and nothing else: %s", (_, text) => {
  expect(parseDeclarations("AGENTS.md", text)).toEqual([
    { kind: "cron", name: "briefing", fields: { cron: "0 8 * * *", instruction: "Sum up the news.\nKeep it short." } },
    { kind: "hook", name: "startup", fields: { instruction: "Say hello." } },
  ]);
});
