// An agent's `allowedTools`. People write Claude Code's names, and those stand for kinds of call on every runtime.
import type { ToolCall } from "../../core/tool-call.ts";

const NAMES_BY_KIND: Partial<Record<ToolCall["kind"], string[]>> = {
  read: ["read"],
  search: ["grep", "glob", "ls", "search"],
  write: ["write", "edit", "multiedit", "notebookedit"],
  shell: ["bash", "shell"],
  fetch: ["webfetch", "fetch"],
  "web-search": ["websearch"],
};

/** By its own name, by a prefix that ends in `*`, or by its MCP server (`mcp__github`). */
export function listsTool(allowedTools: string[], toolName: string): boolean {
  const name = toolName.toLowerCase();
  return allowedTools.some((written) => {
    const entry = written.toLowerCase();
    if (entry.endsWith("*")) return name.startsWith(entry.slice(0, -1));
    return name === entry || name.startsWith(`${entry}__`) || name.startsWith(`${entry} `);
  });
}

export function isAllowedTool(allowedTools: string[], call: ToolCall): boolean {
  if (call.kind === "internal" || call.kind === "gateway") return true;
  return [call.name, ...(NAMES_BY_KIND[call.kind] ?? [])].some((name) => listsTool(allowedTools, name));
}
