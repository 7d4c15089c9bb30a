import { UserError } from "../../core/errors.ts";
import type { ToolCall } from "../../core/tool-call.ts";
import { isAllowedTool } from "./allowed-tools.ts";
import { decideCommand } from "./command.ts";
import { expandTilde } from "./paths.ts";
import { hostRule, suggestToolRule, toolRule } from "./rules.ts";
import { Territory, type Use } from "./territory.ts";
import type { Decision, PolicyContext } from "./types.ts";

const ALLOW: Decision = { outcome: "allow" };

function ask(reason: string, rule?: string): Decision {
  return { outcome: "ask", reason, rules: rule ? [rule] : [] };
}

/** The one decision about every tool call of every runtime. It never throws: what it cannot understand asks. */
export function decide(call: ToolCall, context: PolicyContext): Decision {
  if (context.allowedTools && !isAllowedTool(context.allowedTools, call)) {
    return { outcome: "deny", reason: `${call.name} is not among this agent's allowedTools.` };
  }
  if (context.mode === "yolo") return ALLOW;
  if (context.mode === "ask") return decideOrAsk(call, context);

  const decision =
    call.kind === "web-search"
      ? ask("This searches the web.")
      : decideOrAsk(call, { ...context, trusted: false, sandboxed: false, rules: [] });
  if (decision.outcome !== "ask") return decision;
  const detail = call.kind === "write" ? "This changes files." : decision.reason;
  return { outcome: "deny", reason: `Restricted mode only reads the workspace. ${detail}` };
}

function decideOrAsk(call: ToolCall, context: PolicyContext): Decision {
  try {
    return decideByKind(call, context);
  } catch (error) {
    return ask(error instanceof UserError ? error.message : "This call could not be checked.");
  }
}

function decideByKind(call: ToolCall, context: PolicyContext): Decision {
  switch (call.kind) {
    case "gateway":
    case "internal":
    case "web-search":
      return ALLOW;
    case "read":
      return decidePaths("read", call.paths, context);
    case "search":
      return decidePaths("tree-read", call.paths.length > 0 ? call.paths : ["."], context);
    case "write": {
      const decision = decidePaths("write", call.paths, context);
      const needsOwner = !context.trusted && !context.sandboxed;
      return decision.outcome === "allow" && needsOwner ? ask("Edits need an owner's approval.") : decision;
    }
    case "shell":
      return decideCommand(call, new Territory(context), context);
    case "fetch":
      return decideFetch(call.url, context.rules);
    default:
      if (context.rules.includes(toolRule(call.name))) return ALLOW;
      return ask(`The gateway cannot tell what ${call.name} does.`, suggestToolRule(call.name));
  }
}

function decidePaths(use: Use, paths: string[], context: PolicyContext): Decision {
  if (paths.length === 0) return ask("The call names no file.");
  const territory = new Territory(context);
  for (const path of paths) {
    const objection = territory.objection(use, expandTilde(path));
    if (objection) return ask(objection);
  }
  return ALLOW;
}

function decideFetch(address: string, rules: string[]): Decision {
  // URL parsers disagree on which host an address with a backslash, a space or a user name means.
  const isPlain = /^https?:\/\/[^\\\s@/?#]+([/?#]|$)/i.test(address) && URL.canParse(address);
  if (!isPlain) return ask("This is not a plain web address.");
  const { host } = new URL(address);
  if (rules.some((rule) => rule.trim().toLowerCase() === hostRule(host))) return ALLOW;
  return ask(`This contacts ${host}.`, hostRule(host));
}
