import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startFakeTelegram } from "./support/fake-telegram/index.ts";
import { prepareGateway, startGateway } from "./support/gateway.ts";

async function startOtherServer() {
  const requests = [];
  const server = createServer((request, response) => response.end(String(requests.push(request.url))));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return { requests, address: `127.0.0.1:${server.address().port}` };
}

test("a detached gateway reports its problems, keeps its files private, refuses a twin and stops", async () => {
  const { address } = await startOtherServer();
  const gateway = prepareGateway({ node: { bind: address }, runtimes: { claude: { command: "/missing/claude" } } });
  onTestFinished(() => gateway.cli("daemon", "stop"));

  const started = await gateway.cli("daemon", "start", "--detach");
  expect(started.code).toBe(0);
  expect(started.stdout).toContain(`${address} is taken by another program`);
  expect(started.stdout).toContain("Claude Code is not installed. Run `npm install");
  for (const name of ["", "trunkline.db", "trunkline.db-wal", "gateway.json", "logs/gateway.log"]) {
    expect(statSync(join(gateway.home, name)).mode & 0o077, name).toBe(0);
  }
  expect(await gateway.cli("daemon", "start")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("already running"),
  });
  expect(JSON.parse((await gateway.cli("daemon", "status", "--json")).stdout)).toMatchObject({ running: true });

  expect(await gateway.cli("daemon", "stop")).toMatchObject({ code: 0, stdout: "Stopped.\n" });
  expect(existsSync(join(gateway.home, "gateway.json"))).toBe(false);
  expect((await gateway.cli("daemon", "logs", "-n", "1")).stdout).toMatch(/^.*Stopped\n$/);
});

test("--detach shows why the gateway did not start", async () => {
  const { code, stderr } = await prepareGateway({ agnets: {} }).cli("daemon", "start", "--detach");
  expect(code).toBe(1);
  expect(stderr).toMatch(/line \d+.*agnets/);
});

test("a stale gateway.json gets nobody a signal or the token", async () => {
  const gateway = await startGateway();
  await gateway.kill();
  const { address, requests } = await startOtherServer();
  const bystander = spawn("sleep", ["60"]);
  onTestFinished(() => void bystander.kill());
  const path = join(gateway.home, "gateway.json");
  const stale = { ...JSON.parse(readFileSync(path, "utf8")), pid: bystander.pid, url: `http://${address}` };
  writeFileSync(path, JSON.stringify(stale));

  expect((await gateway.cli("daemon", "stop")).stdout).toBe("No gateway is running.\n");
  expect((await gateway.cli("daemon", "status")).code).toBe(1);
  expect((await gateway.cli("ask", "--list-agents")).stdout).toMatch(/^main /);
  expect(requests).toEqual([]);
  expect(bystander.signalCode).toBeNull();
});

test("a bot added later brings the owner's code, and SIGHUP stops gracefully", async () => {
  const telegram = await startFakeTelegram();
  onTestFinished(() => telegram.close());
  const gateway = await startGateway();
  await expect.poll(() => gateway.output).toContain("is listening on");
  const { owner_code } = (await gateway.request("GET", "/health")).body;
  expect(gateway.output).not.toContain(owner_code);

  const accounts = { main: { token: telegram.addBot().token } };
  gateway.configure({ channels: { telegram: { apiUrl: telegram.url, accounts } } });
  await expect.poll(() => gateway.output).toContain(owner_code);
  await gateway.request("POST", "/api/v1/scheduler/jobs", { name: "standup", schedule: "0 9 1 1 *", task: "Sum up" });
  const { stdout } = await gateway.cli("daemon", "status");
  expect(stdout).toContain(owner_code);
  expect(stdout).toMatch(/Job +standup +At 09:00.*, active/);

  await gateway.stop("SIGHUP");
  expect(gateway.process.exitCode).toBe(0);
});

test("users are edited with no gateway, on top of a first config", async () => {
  const gateway = prepareGateway();
  rmSync(gateway.configPath);
  await gateway.cli("user", "add", "kid", "--id", "telegram:2", "--pin-agent", "main");
  await gateway.cli("user", "block", "Telegram:9");
  const refused = await gateway.cli("user", "add", "twin", "--id", "telegram:2");
  expect(refused.code).toBe(1);
  expect(refused.stderr).toContain("has this identity too");
  expect(JSON.parse((await gateway.cli("user", "list", "--json")).stdout)).toMatchObject([
    { name: "kid", role: "member", ids: ["telegram:2"], pin: { agent: "main" } },
    { ids: ["telegram:9"], blocked: true },
  ]);
  await gateway.cli("user", "unblock", "telegram:9");
  await gateway.cli("user", "remove", "kid");
  expect((await gateway.cli("user", "list", "--json")).stdout).toBe("[]\n");
  expect(readFileSync(gateway.configPath, "utf8")).toContain("// Trunkline's settings");
});

test("config show hides secrets wherever they are, and a typo gets a suggestion", async () => {
  const mcpServers = {
    web: { url: "https://me:hush1@example.com/hush2aaaaaaaaaaaaaaaaaaaa/mcp?k=hush3", headers: { "X-Id": "hush4" } },
    local: { command: "server", args: ["--token", "hush5", "--api-key=hush6", "--verbose"] },
  };
  const gateway = prepareGateway({
    providers: { local: { apiKey: "hush7" } },
    agents: { main: { env: { DSN: "hush8" }, mcpServers } },
  });
  const { stdout } = await gateway.cli("config", "show");
  expect(stdout).not.toContain("hush");
  expect(JSON.parse(stdout).agents.main.mcpServers).toMatchObject({
    web: { url: "https://[hidden]@example.com/[hidden]/mcp?k=[hidden]" },
    local: { args: ["--token", "[hidden]", "--api-key=[hidden]", "--verbose"] },
  });
  expect((await gateway.cli("config", "chekc")).stderr).toContain("Did you mean check?");
  expect((await gateway.cli("status")).stderr).toContain("Did you mean daemon status?");
});
