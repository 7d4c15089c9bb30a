// Says what each of Claude Code's tools does, in the terms that the policy decides on.
import { GATEWAY_SERVER_NAME, type Launch } from "../../core/runtime.ts";
import type { ToolAction, ToolCall } from "../../core/tool-call.ts";
import {
  absolutePath,
  diff,
  GATEWAY_TOOL,
  SECRET_GLOBS_IN_ANY_CASE,
  searchAction,
  type ToolInput,
} from "../driver/tool-calls.ts";
import type { ToolUse } from "./protocol.ts";

const INTERNAL_TOOLS = new Set([
  "AskUserQuestion",
  "EnterPlanMode",
  "ExitPlanMode",
  "TaskCreate",
  "TaskGet",
  "TaskList",
  "TaskStop",
  "TaskUpdate",
  "TodoWrite",
  "ToolSearch",
]);
const SUBAGENT_TOOLS = new Set(["Agent", "Task"]);
const WITHOUT_SECRETS = SECRET_GLOBS_IN_ANY_CASE.map((glob) => `!${glob}`).join(" ");

function isGatewayTool({ tool_name, mcp_server }: ToolUse): boolean {
  const fromOurConfig = !mcp_server || (mcp_server.name === GATEWAY_SERVER_NAME && mcp_server.source === "dynamic");
  return fromOurConfig && GATEWAY_TOOL.test(tool_name);
}

/** Undefined for a tool that we do not know, or whose input is not as we know it. */
function knownAction(use: ToolUse, launch: Launch): ToolAction | undefined {
  const input = use.tool_input;
  const cwd = use.cwd ?? launch.workspace;
  // As the CLI reads a path: trimmed, and from the shell's current folder.
  const absolute = (path: unknown) => (typeof path === "string" ? absolutePath(path.trim(), launch, cwd) : undefined);
  const file = absolute(input.file_path);

  switch (use.tool_name) {
    case "Bash":
      return typeof input.command === "string" ? { kind: "shell", command: input.command, cwd } : undefined;
    case "Read":
      return file ? { kind: "read", paths: [file] } : undefined;
    case "Write":
      return file ? { kind: "write", paths: [file], preview: String(input.content) } : undefined;
    case "Edit":
      return file ? { kind: "write", paths: [file], preview: diff(input.old_string, input.new_string) } : undefined;
    case "Grep":
      return searchAction(absolute(input.path) ?? cwd);
    case "WebFetch":
      return typeof input.url === "string" ? { kind: "fetch", url: input.url } : undefined;
    case "WebSearch":
      return { kind: "web-search", query: String(input.query) };
    default:
      if (INTERNAL_TOOLS.has(use.tool_name)) return { kind: "internal" };
      return isGatewayTool(use) ? { kind: "gateway" } : undefined;
  }
}

export function toToolCall(use: ToolUse, launch: Launch): ToolCall {
  const action = knownAction(use, launch) ?? { kind: "other", input: use.tool_input };
  return { id: use.tool_use_id, name: use.tool_name, ...action };
}

/** The input to run an allowed call with, where it must differ from what the model wrote. */
export function confinedInput(call: ToolCall, input: ToolInput): ToolInput | undefined {
  // The CLI hands each word of `glob` to ripgrep, where a later one wins.
  if (call.name === "Grep" && call.kind === "search") {
    return { ...input, glob: `${input.glob ?? ""} ${WITHOUT_SECRETS}`.trim() };
  }
  // A subagent that outlived its turn would have its calls refused, or judged by the next sender's rights.
  if (SUBAGENT_TOOLS.has(call.name)) return { ...input, run_in_background: false };
  return undefined;
}
