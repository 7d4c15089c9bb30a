import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { resolvePath } from "../config/config.ts";
import { UserError } from "../core/errors.ts";
import { readAetheel } from "./aetheel.ts";
import { readAgentX } from "./agentx.ts";
import { readOpenClaw } from "./openclaw/index.ts";
import { readEnv } from "./read.ts";
import { readWee } from "./wee.ts";

/** A folder is a source's if it has the file, or its `.env` has the variable. */
export const sources = {
  wee: { title: "Wee-Orchestrator", file: "agents.json", variable: "AGENTS_CONFIG", read: readWee },
  agentx: { title: "AgentX", file: "agentx.json", variable: "", read: readAgentX },
  aetheel: { title: "Aetheel", file: "config/CLAUDE.md", variable: "CONFIG_DIR", read: readAetheel },
  openclaw: { title: "OpenClaw", file: "openclaw.json", variable: "", read: readOpenClaw },
};

export type SourceName = keyof typeof sources;

export function locateSource(name: SourceName, typed: string | undefined): string {
  const { title, file, variable } = sources[name];
  const usual = name === "openclaw" ? process.env.OPENCLAW_STATE_DIR || "~/.openclaw" : ".";
  const path = resolvePath(process.cwd(), typed ?? usual);
  const folder = statSync(path, { throwIfNoEntry: false })?.isFile() ? dirname(path) : path;
  if (existsSync(join(folder, file)) || readEnv(folder)[variable]) return realpathSync(folder);
  throw new UserError("not_found", `${folder} has no ${file}. Name ${title}'s folder: migrate ${name} <path>.`);
}
