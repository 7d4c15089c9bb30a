// A program of its own, which runs one tool call inside the sandbox.

import { messageOf } from "../../../core/errors.ts";
import { linesOf } from "../../../core/lines.ts";
import { fetchPage } from "./fetch.ts";
import { edit, read, write } from "./files.ts";
import type { ToolJob, ToolNews } from "./sandboxed.ts";
import { search } from "./search/index.ts";
import type { ToolContext } from "./tool.ts";

const lines = linesOf(process.stdin);
const tell = (news: ToolNews) => process.stdout.write(`${JSON.stringify(news)}\n`);

async function run({ name, input, workspace, maxChars }: ToolJob) {
  const tool = [read, write, edit, search, fetchPage].find(({ offer }) => offer.name === name);
  if (!tool) throw new Error(`There is no tool "${name}".`);
  if (tool === fetchPage) {
    const { EnvHttpProxyAgent, setGlobalDispatcher } = await import("undici");
    setGlobalDispatcher(new EnvHttpProxyAgent());
  }
  const permit: ToolContext["permit"] = async (action) => {
    tell({ permit: action });
    if ((await lines.next()).done) throw new Error("The gateway has gone.");
  };
  // All that these tools use. A cancel ends the process.
  const context = { launch: { workspace }, signal: new AbortController().signal, maxChars, permit };
  return tool.prepare(input, workspace).run(context as ToolContext);
}

async function main(): Promise<void> {
  const job = JSON.parse((await lines.next()).value ?? "");
  tell({ result: await run(job).catch((error) => ({ text: messageOf(error), failed: true })) });
}

void main();
