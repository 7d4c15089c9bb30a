import { basename, dirname } from "node:path";
import { type JSONVisitor, parse, printParseErrorCode, visit } from "jsonc-parser";
import { UserError } from "../core/errors.ts";
import { type Config, resolveConfig } from "./config.ts";
import { expandVariables } from "./expand.ts";
import type { Home } from "./home.ts";
import { withPersonaSettings } from "./persona-settings.ts";
import { configError, lineAt, type Problem, problemsOf } from "./problems.ts";
import { checkReferences } from "./references.ts";
import { configSchema, type Settings } from "./schema/index.ts";
import { SECRET_NAME } from "./secrets.ts";
import { readSettingsFile } from "./settings-file.ts";
import { readEnvFile, readVariables } from "./variables.ts";
import { checkWorkspaces } from "./workspaces.ts";

const MAX_DEPTH = 32;
const SYNTAX = { allowTrailingComma: true, allowEmptyContent: true };

export interface LoadedConfig {
  config: Config;
  settings: Settings;
  secrets: Set<string>;
  secretVariables: Set<string>;
}

/** The file as it is written: with its `${VAR}` references, and without defaults. */
export function parseJsonc(home: Home, text = readSettingsFile(home.config) ?? ""): unknown {
  const keysByDepth: Set<string>[] = [];
  const refuse = (offset: number, problem: string) => {
    throw new UserError("invalid", `${basename(home.config)}, line ${lineAt(text, offset)}: ${problem}`);
  };
  const enter = (offset: number) => {
    if (keysByDepth.push(new Set()) > MAX_DEPTH) refuse(offset, `nested more than ${MAX_DEPTH} levels deep.`);
  };
  const leave = () => void keysByDepth.pop();
  const checks: JSONVisitor = {
    onObjectBegin: enter,
    onArrayBegin: enter,
    onObjectEnd: leave,
    onArrayEnd: leave,
    onObjectProperty(key, offset) {
      // It would silently drop the first one's settings.
      if (keysByDepth.at(-1)?.has(key)) refuse(offset, `"${key}" appears twice. Merge the two.`);
      keysByDepth.at(-1)?.add(key);
    },
    onError(code, offset) {
      const problem = printParseErrorCode(code).replace(/\B[A-Z]/g, " $&");
      const fix = 'Check the commas and brackets there, and put keys and text in "double quotes".';
      refuse(offset, `${problem.toLowerCase()}. ${fix}`);
    },
  };
  visit(text, checks, SYNTAX);
  return parse(text, [], SYNTAX) ?? {};
}

/** Throws a `UserError` that gives the key, the line and the fix for each problem. */
export function loadConfig(home: Home, text = readSettingsFile(home.config) ?? ""): LoadedConfig {
  const file = basename(home.config);
  const refuseAny = (problems: Problem[]) => {
    if (problems.length > 0) throw configError(file, text, problems);
  };

  const expansion = expandVariables(parseJsonc(home, text), readVariables(home));
  const { secrets, secretVariables } = expansion;
  refuseAny(expansion.problems);
  const parsed = configSchema.safeParse(expansion.value, { reportInput: true });
  if (!parsed.success) throw configError(file, text, problemsOf(parsed.error));
  refuseAny([...checkReferences(parsed.data)]);

  for (const [name, value] of Object.entries(readEnvFile(home))) {
    if (!SECRET_NAME.test(name)) continue;
    secrets.add(value);
    secretVariables.add(name);
  }
  const config = resolveConfig(parsed.data, { home: home.folder, config: dirname(home.config) });
  refuseAny(checkWorkspaces(config, home));
  const typed = expansion.value as { agents?: Record<string, { name?: string; runtime?: string }> };
  const agents = [...config.agents].map(([id, agent]) => [id, withPersonaSettings(agent, typed.agents?.[id])] as const);
  return { config: { ...config, agents: new Map(agents) }, settings: parsed.data, secrets, secretVariables };
}
