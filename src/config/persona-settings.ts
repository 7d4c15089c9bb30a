// A persona's front matter may choose the runtime, model and time zone that the config leaves open.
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
const MAX_BYTES = 1_000_000;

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
  return { runtime: read("runtime").toLowerCase(), model: read("model"), timezone: read("timezone") };
}

/** `namesRuntime` says whether the config itself chose the agent's runtime. */
export function withPersonaSettings(agent: Agent, namesRuntime: boolean): Agent {
  const wish = personaSettings(agent.workspace);
  // The config's model and provider belong to the runtime that the config gives.
  // A sandbox is lent the sign-in of its runtime, so its agent may not pick which.
  const isOpen = !namesRuntime && !agent.model && !agent.provider && !agent.sandbox;
  const runtime =
    isOpen && [...GATED_RUNTIMES, ...agent.fallback].includes(wish.runtime) ? wish.runtime : agent.runtime;
  const fitsRuntime = [runtime, ""].includes(wish.runtime) && MODEL.test(wish.model);
  const isZone = wish.timezone !== "" && timezoneSchema.safeParse(wish.timezone).success;
  return {
    ...agent,
    runtime,
    model: agent.model ?? (fitsRuntime ? wish.model : undefined),
    timezone: agent.timezone ?? (isZone ? wish.timezone : undefined),
  };
}
