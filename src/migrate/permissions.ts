import { join } from "node:path";
import { hostRule, suggestCommandRule } from "../access/policy/rules.ts";
import type { Plan } from "./plan.ts";
import { at, readData, texts } from "./read.ts";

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

/** The file stays in the workspace, where Claude Code goes on obeying its hooks and deny rules. */
export function workspaceRules(plan: Plan, agent: string, workspace: string): string[] {
  const settings = plan.attempt(`The rules of ${agent}`, () => readData(join(workspace, ".claude/settings.json")));
  const rules = (kind: string) => texts(at(settings, "permissions", kind));
  if (rules("deny").length > 0 || at(settings, "hooks")) {
    const why = "They stay in .claude/settings.json, so they hold only on the claude runtime.";
    plan.leave(`The hooks and deny rules of ${agent}`, why);
  }
  return claudeRules(plan, agent, rules("allow"), [...rules("deny"), ...rules("ask")]);
}
