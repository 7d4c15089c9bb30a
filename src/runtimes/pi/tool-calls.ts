// Says what each of Pi's tools does, in the terms that the policy decides on.
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import type { Launch } from "../../core/runtime.ts";
import type { ToolAction, ToolCall } from "../../core/tool-call.ts";
import { absolutePath, diff, GATEWAY_TOOL, searchAction, WITHOUT_SECRETS } from "../driver/tool-calls.ts";
import type { ToolUse } from "./protocol.ts";

/** When such a path does not exist, Pi tries others that look like it. */
const HAS_LOOKALIKES = /[^ -~]|'| [AP]M\./i;
/** Leaves room for the matches that the model's own glob then drops. */
const WIDE_GREP_LIMIT = 1000;

function fileAction({ toolName, input }: ToolUse, launch: Launch): ToolAction | undefined {
  const written = input.path || ".";
  if (typeof written !== "string") return undefined;
  const path = absolutePath(written.startsWith("file://") ? fileURLToPath(written) : written, launch);
  const paths = [path];
  if (toolName === "write") return { kind: "write", paths, preview: String(input.content) };
  if (HAS_LOOKALIKES.test(path) && !existsSync(path)) return undefined;
  if (toolName === "read") return { kind: "read", paths };
  if (toolName === "find" || toolName === "ls") return { kind: "search", paths };
  if (toolName === "grep") return searchAction(path);
  if (toolName !== "edit" || !Array.isArray(input.edits)) return undefined;
  return { kind: "write", paths, preview: input.edits.map((edit) => diff(edit.oldText, edit.newText)).join("\n\n") };
}

function knownAction(use: ToolUse, launch: Launch): ToolAction | undefined {
  const { command } = use.input;
  if (use.toolName === "bash" && typeof command === "string") return { kind: "shell", command };
  if (use.toolName === "tool_search") return { kind: "internal" };
  return GATEWAY_TOOL.test(use.toolName) ? { kind: "gateway" } : fileAction(use, launch);
}

export function toToolCall(use: ToolUse, launch: Launch): ToolCall {
  const action = knownAction(use, launch) ?? { kind: "other", input: use.input };
  return { id: use.toolCallId, name: use.toolName, ...action };
}

/** What to change in an allowed call's input, so that it does no more than the gate was told. */
export function confinement(call: ToolCall, { input }: ToolUse): object | undefined {
  if (!("paths" in call)) return undefined;
  const path = call.paths[0];
  if (call.name !== "grep" || call.kind !== "search") return { path };
  return { path, glob: WITHOUT_SECRETS, limit: input.glob ? WIDE_GREP_LIMIT : input.limit };
}
