import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { prepareGateway } from "../support/gateway.ts";

const cached = (path) => fileURLToPath(new URL(`../../.cache/${path}`, import.meta.url));

test("imports a home that OpenClaw itself made", { timeout: 400_000 }, async () => {
  const gateway = prepareGateway({ agents: { mine: {} } });
  const source = join(gateway.root, ".openclaw");
  const openclaw = (...args) =>
    promisify(execFile)(
      cached("node24/node_modules/node/bin/node"),
      [cached("openclaw/node_modules/openclaw/openclaw.mjs"), ...args],
      { env: { PATH: process.env.PATH, HOME: gateway.root }, cwd: gateway.root },
    );
  const options = ["--model", "anthropic/claude-sonnet-5", "--bind", "telegram:ops", "--non-interactive"];
  await openclaw("agents", "add", "work", "--workspace", join(source, "workspace-work"), ...options);
  await openclaw("config", "set", "channels.telegram.accounts.ops.botToken", "123456:dummy-token");
  await openclaw("approvals", "allowlist", "add", "--agent", "work", "/usr/bin/make");

  expect(await gateway.cli("migrate", "openclaw")).toMatchObject({ code: 0, stderr: "" });
  const { agents, channels } = JSON.parse(readFileSync(gateway.configPath, "utf8"));
  expect(agents.work).toMatchObject({ runtime: "claude", model: "claude-sonnet-5", mode: "ask", allow: ["make"] });
  expect(channels.telegram.accounts).toEqual({ ops: { enabled: false, token: expect.any(String), agent: "work" } });
  expect(readFileSync(join(gateway.home, ".env"), "utf8")).toContain("=123456:dummy-token");
  const soul = readFileSync(join(source, "workspace-work/SOUL.md"), "utf8").trim();
  expect(readFileSync(join(gateway.workspace("work"), "CLAUDE.md"), "utf8")).toContain(soul);
});
