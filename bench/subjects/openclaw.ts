import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { inProject, writeJson } from "../lab.ts";
import { claudeAccount } from "./bare.ts";
import { TOKEN } from "./http.ts";
import { freePort, startServer } from "./server.ts";
import type { Subject } from "./subject.ts";

const NODE = inProject(".cache/node24/node_modules/node/bin/node");
const PROGRAM = inProject(".cache/openclaw/node_modules/openclaw/openclaw.mjs");
const CLAUDE_MODEL = "anthropic/claude-sonnet-5";

function install(spec: string, folder: string): void {
  const stamp = join(folder, `.installed-${spec}`);
  if (existsSync(stamp)) return;
  const env = { ...process.env, PATH: [dirname(NODE), process.env.PATH].join(delimiter) };
  execFileSync("npm", ["install", "--prefix", folder, "--no-audit", "--no-fund", spec], { env, stdio: [0, 2, 2] });
  writeFileSync(stamp, "");
}

/** Node comes first: OpenClaw needs version 24, for its install scripts too. */
export function installOpenClaw(): void {
  install("node@24.24.0", inProject(".cache/node24"));
  install("openclaw@2026.9.6", inProject(".cache/openclaw"));
}

/** OpenClaw with its defaults, but for those that reach for the network. */
export const openClaw: Subject = async (lab, { runtime, home = lab.newHome() }) => {
  const port = await freePort();
  const stub = {
    api: "anthropic-messages",
    baseUrl: lab.modelUrl,
    apiKey: "dummy-key",
    models: [{ id: "stub-model", name: "Scripted", contextWindow: 200_000, maxTokens: 8192 }],
  };
  const agentDefaults = {
    api: { model: "stub/stub-model" },
    claude: { model: CLAUDE_MODEL, models: { [CLAUDE_MODEL]: { agentRuntime: { id: "claude-cli" } } } },
  };
  writeJson(join(home, ".openclaw/openclaw.json"), {
    gateway: {
      mode: "local",
      bind: "loopback",
      port,
      auth: { mode: "token", token: TOKEN },
      http: { endpoints: { chatCompletions: { enabled: true } } },
    },
    agents: { defaults: agentDefaults[runtime === "api" ? "api" : "claude"] },
    models: { providers: runtime === "api" ? { stub } : undefined, catalogRefresh: { enabled: false } },
    discovery: { mdns: { mode: "off" } },
    memory: { search: { provider: "none" } },
    update: { checkOnStart: false },
    logging: { file: join(home, "openclaw.log") },
  });
  // It strips these from the CLI's environment, so the CLI reads them from its own settings.
  if (runtime === "claude") writeJson(join(home, ".claude/settings.json"), { env: claudeAccount(lab.modelUrl) });
  const args = [PROGRAM, "gateway"];
  return startServer({ node: NODE, args, home, port, healthPath: "/healthz", model: "openclaw", spansProcesses: true });
};
