import { join } from "node:path";
import { hostRule, suggestCommandRule } from "../access/policy/rules.ts";
import type { Plan } from "./plan.ts";
import { at, list, object, positive, readData, text, texts } from "./read.ts";

const HOOK_EVENTS: Record<string, string> = {
  PreToolUse: "tool.before",
  PostToolUse: "tool.after",
  UserPromptSubmit: "turn.start",
  Stop: "turn.end",
};

/** Only what the gateway would itself offer as a rule: never a shell, an interpreter or a wildcard. */
export function commandRule(prefix: string): string | undefined {
  return /^[\w ./:@=+-]+$/.test(prefix) && suggestCommandRule(prefix.split(/ +/)) ? prefix : undefined;
}

export function noteDroppedRules(plan: Plan, agent: string, dropped: string[]): void {
  if (dropped.length === 0) return;
  const what = `These rules of ${agent} would allow anything, or more than they did: ${dropped.join(", ")}.`;
  plan.tighten(what, `Add narrower ones to agents.${agent}.allow.`);
}

/** From Claude Code's spelling. Our rules are prefixes, so one for an exact command has no equal. */
export function claudeRules(plan: Plan, agent: string, allowed: string[], denied: string[] = []): string[] {
  const translate = (written: string) => {
    const host = /^WebFetch\(domain:([\w.-]+)\)$/.exec(written)?.[1];
    const prefix = /^Bash\((.+?)[: ]\*\)$/.exec(written)?.[1];
    const subject = host ?? prefix?.split(" ")[0] ?? "";
    if (denied.some((rule) => written.startsWith(`${rule}(`) || rule.includes(subject))) return undefined;
    return host ? hostRule(host) : prefix && commandRule(prefix);
  };
  const dropped = allowed.filter((rule) => !translate(rule) && !/^(Read|Glob|Grep|LS)$/.test(rule));
  noteDroppedRules(plan, agent, dropped);
  return allowed.flatMap((rule) => translate(rule) || []);
}

function addHooks(plan: Plan, agent: string, hooks: unknown): void {
  for (const [name, groups] of Object.entries(object(hooks))) {
    const event = HOOK_EVENTS[name];
    if (!event) {
      plan.leave(`The ${name} hooks of ${agent}`, "There is no such event here.");
      continue;
    }
    const handlers = list(groups).flatMap((group) => list(at(group, "hooks")).map((hook) => ({ group, hook })));
    for (const [index, { group, hook }] of handlers.entries()) {
      const { command, url, timeout } = object(hook);
      const matcher = text(at(group, "matcher"))?.replace(/^\*$/, ".*");
      const value = { event, agent, matcher, command, url, timeout: positive(timeout) };
      const key = plan.addActive("hooks", `${agent}-${name}-${index + 1}`, value, false);
      const grant = `Check that it reads this gateway's events, then set hooks.${key}.enabled to true.`;
      plan.tighten(`The hook ${key} is off: it was written for Claude Code's JSON.`, grant);
    }
  }
}

/** Returns the agent's rules, and a step that adds its hooks once the agent itself is in the plan. */
export function readClaudeSettings(plan: Plan, agent: string, workspace: string) {
  const settings = plan.attempt(`The permissions of ${agent}`, () =>
    readData(join(workspace, ".claude/settings.json")),
  );
  const rules = (kind: string) => texts(at(settings, "permissions", kind));
  const denied = rules("deny");
  if (denied.length > 0) {
    plan.leave(`The deny rules of ${agent} (${denied.join(", ")})`, "Use `allowedTools` or a tool.before hook.");
  }
  return {
    allow: claudeRules(plan, agent, rules("allow"), [...denied, ...rules("ask")]),
    addHooks: () => addHooks(plan, agent, at(settings, "hooks")),
  };
}
