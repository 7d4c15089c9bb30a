// The built gateway in a scratch home, with the scripted model and sample data. Everything is removed at the end.
import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { startModelStub } from "../tests/support/model-stub/index.ts";
import type { Api } from "./sample.ts";
import { samples } from "./samples/index.ts";
import { DemoScript } from "./script.ts";

const PROGRAM = fileURLToPath(new URL("../dist/trunkline.js", import.meta.url));

const scratch = realpathSync(mkdtempSync(join(tmpdir(), "trunkline-demo-")));
const home = mkdtempSync(join(scratch, "home-"));
const token = randomUUID();
const model = await startModelStub(0, new DemoScript(samples.flatMap(({ scenes = [] }) => scenes)));

const scripted = { runtime: "api", provider: "scripted", model: "stub-model" };
const config = {
  node: { id: "demo", bind: "127.0.0.1:0" },
  providers: { scripted: { api: "openai", baseUrl: `${model.url}/v1`, apiKey: "dummy-key" } },
  agents: {
    coder: { ...scripted, description: "A sample agent on a scripted model" },
    writer: { ...scripted, description: "A second sample agent" },
  },
  users: { demo: { role: "owner" } },
};
writeFileSync(
  join(home, "trunkline.jsonc"),
  JSON.stringify(Object.assign(config, ...samples.map((sample) => sample.config)), null, 2),
);

const env = { PATH: process.env.PATH, HOME: scratch, TRUNKLINE_HOME: home, TRUNKLINE_TOKEN: token };
const gateway = spawn(process.execPath, [PROGRAM, "daemon", "start"], { env, stdio: ["ignore", "ignore", "inherit"] });
const exited = once(gateway, "exit");
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => gateway.kill());

async function gatewayUrl(): Promise<string> {
  const announcement = join(home, "gateway.json");
  while (!existsSync(announcement)) {
    if (gateway.exitCode !== null || gateway.killed) throw new Error("The gateway did not start.");
    await sleep(20);
  }
  return JSON.parse(readFileSync(announcement, "utf8")).url;
}

const api: Api = async <Result>(method: string, path: string, body?: object) => {
  const headers = { authorization: `Bearer ${token}` };
  const response = await fetch((await gatewayUrl()) + path, { method, headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${await response.text()}`);
  return (await response.json()) as Result;
};

try {
  for (const sample of samples) await sample.seed(api, home);
  const { url } = await api<{ url: string }>("POST", "/api/v1/auth/links", {});
  console.log(
    `The demo is running, with sample data and a scripted model. Open this within five minutes:\n\n  ${url}\n`,
  );
  console.log(`For another link: TRUNKLINE_HOME=${home} TRUNKLINE_TOKEN=${token} node dist/trunkline.js login`);
  console.log("Ctrl+C ends it and removes its data.");
  await exited;
} finally {
  gateway.kill();
  await Promise.all([exited, model.close(), ...samples.map((sample) => sample.close?.())]);
  rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
}
