// In a sandbox, the tools that would touch files or the network from the gateway run in a confined process instead.
import { fileURLToPath } from "node:url";
import { unlessAborted } from "../../../core/async.ts";
import { messageOf } from "../../../core/errors.ts";
import type { ToolResult } from "../../../core/runtime.ts";
import type { ToolAction } from "../../../core/tool-call.ts";
import { JsonLines } from "../../process/json-lines.ts";
import type { Tool, ToolContext } from "./tool.ts";

export interface ToolJob {
  name: string;
  input: object;
  workspace: string;
  maxChars: number;
}

/** A `permit` is answered with an empty object, or by ending the process. */
export type ToolNews = { permit: ToolAction } | { result: ToolResult | undefined };

async function runConfined(job: ToolJob, { supervisor, launch, signal, permit }: ToolContext) {
  const args = [fileURLToPath(new URL("./sandbox-tool.js", import.meta.url))];
  const child = await supervisor.spawn({ command: process.execPath, args, cwd: launch.workspace, env: launch.env });
  const result = new Promise<ToolResult | undefined>((resolve, reject) => {
    const lines = new JsonLines<ToolNews>(child, (news) => {
      if ("result" in news) resolve(news.result);
      else permit(news.permit).then(() => lines.send({}), reject);
    });
    lines.send(job);
    void lines.ended.then((end) => reject(new Error(`The tool stopped: ${messageOf(end.error ?? end.stderrTail)}`)));
  });
  return unlessAborted(result, signal).finally(() => child.stop());
}

export function sandboxable({ offer, prepare }: Tool): Tool {
  return {
    offer,
    prepare(input, workspace) {
      const { action, run } = prepare(input, workspace);
      const job = { name: offer.name, input, workspace };
      return {
        action,
        run: (context) =>
          context.launch.sandbox ? runConfined({ ...job, maxChars: context.maxChars }, context) : run(context),
      };
    },
  };
}
