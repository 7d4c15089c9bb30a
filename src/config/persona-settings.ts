// A persona's front matter may choose the name, runtime, model and time zone that the config leaves open.
import { statSync } from "node:fs";
import { join } from "node:path";
import { fileStamp, readTextFile } from "../core/files.ts";
import { spellingIn } from "../core/folders.ts";
import { type Fields, parseMarkdown, textField } from "../core/front-matter.ts";
import type { Agent } from "./config.ts";
import { timezone as timezoneSchema } from "./schema/node.ts";

/** Every tool call of these passes the gate, so choosing among them raises no right. */
const GATED_RUNTIMES = ["claude", "gemini", "opencode", "copilot", "pi"];
const MODEL = /^\w[\w.:/@[\]-]{0,199}$/;
const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N} .'’_-]{0,63}$/u;
const MAX_BYTES = 1_000_000;
/** Zones that people name by their winter and summer time. */
const ZONE_PAIRS = new Map([
  ["EST/EDT", "America/New_York"],
  ["CST/CDT", "America/Chicago"],
  ["MST/MDT", "America/Denver"],
  ["PST/PDT", "America/Los_Angeles"],
  ["GMT/BST", "Europe/London"],
  ["CET/CEST", "Europe/Berlin"],
  ["EET/EEST", "Europe/Athens"],
  ["AEST/AEDT", "Australia/Sydney"],
]);

const isZone = (name: string) => name !== "" && timezoneSchema.safeParse(name).success;

const fieldsByPath = new Map<string, { stamp: string; fields: Fields }>();

function fieldsOf(workspace: string, name: string): Fields {
  const file = spellingIn(workspace, name);
  if (!file) return {};
  const path = join(workspace, file);
  try {
    const stamp = fileStamp(path);
    if (fieldsByPath.get(path)?.stamp !== stamp) {
      const stats = statSync(path);
      const text = stats.isFile() && stats.size <= MAX_BYTES ? readTextFile(path) : "";
      fieldsByPath.set(path, { stamp, fields: parseMarkdown(text ?? "").fields });
    }
    return fieldsByPath.get(path)?.fields ?? {};
  } catch {
    // `/context` reports a persona that cannot be read.
    return {};
  }
}

export function personaSettings(workspace: string) {
  const fields = { ...fieldsOf(workspace, "AGENTS.md"), ...fieldsOf(workspace, "CLAUDE.md") };
  const read = (name: string) => textField(fields, name);
  const timezone = ZONE_PAIRS.get(read("timezone").toUpperCase().replaceAll(" ", "")) ?? read("timezone");
  return { name: read("name"), runtime: read("runtime").toLowerCase(), model: read("model"), timezone };
}

export function personaProblems({ id, workspace }: Agent): string[] {
  const { name, timezone } = personaSettings(workspace);
  const problems = [
    name && !NAME.test(name) && "name is ignored: use at most 64 letters, digits, spaces and . ' - _",
    timezone && !isZone(timezone) && 'timezone is ignored: use a name such as "Europe/Berlin"',
  ];
  return problems.filter(Boolean).map((problem) => `In the persona of ${id}, the ${problem}.`);
}

/** `written` is what the config itself says of the agent, without defaults. */
export function withPersonaSettings(agent: Agent, written: Partial<Agent> = {}): Agent {
  const wish = personaSettings(agent.workspace);
  // The config's model and provider belong to the runtime that the config gives.
  // A sandbox is lent the sign-in of its runtime, so its agent may not pick which.
  const isOpen = !written.runtime && !agent.model && !agent.provider && !agent.sandbox;
  const runtime =
    isOpen && [...GATED_RUNTIMES, ...agent.fallback].includes(wish.runtime) ? wish.runtime : agent.runtime;
  const fitsRuntime = [runtime, ""].includes(wish.runtime) && MODEL.test(wish.model);
  return {
    ...agent,
    name: !written.name && NAME.test(wish.name) ? wish.name : agent.name,
    runtime,
    model: agent.model ?? (fitsRuntime ? wish.model : undefined),
    timezone: agent.timezone ?? (isZone(wish.timezone) ? wish.timezone : undefined),
  };
}
