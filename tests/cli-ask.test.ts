import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PROGRAM, prepareGateway, startGateway } from "./support/gateway.ts";

/** A command whose output can be read while it runs. */
function launch(gateway, args, input = "") {
  const child = spawn(process.execPath, [PROGRAM, ...args], { env: gateway.env });
  onTestFinished(() => void child.kill());
  child.stdin.end(input);
  const run = { child, stdout: "", stderr: "", code: once(child, "close").then(([code]) => code) };
  for (const name of ["stdout", "stderr"]) {
    child[name].on("data", (text) => {
      run[name] += text;
    });
  }
  return run;
}

test("with no gateway, several asks all get their reply, and an approval is denied", async () => {
  const gateway = prepareGateway();
  const [one, two, denied] = await Promise.all([
    gateway.cli("ask", "SAY[[one]]"),
    gateway.cli("ask", "SAY[[two]]", "other"),
    gateway.cli("ask", "RUN[[touch marker]]"),
  ]);
  expect(one).toMatchObject({ code: 0, stdout: "one\n" });
  expect(two).toMatchObject({ code: 0, stdout: "two\n" });
  expect(denied.stderr).toContain("Denied: there is no terminal");
  expect(existsSync(join(gateway.workspace(), "marker"))).toBe(false);
});

test("ask reads standard input, waits for an approval from elsewhere, fails loudly and is cancelled by Ctrl-C", async () => {
  const gateway = await startGateway();
  const waiting = launch(gateway, ["ask"], "RUN[[touch marker && echo made]]");
  await expect.poll(() => waiting.stderr).toMatch(/\/approve \w+/);
  await gateway.cli("ask", /\/approve \w+/.exec(waiting.stderr)[0]);
  expect(await waiting.code).toBe(0);
  expect(waiting.stdout).toBe("TOOL SAID: made\n");

  expect(await gateway.cli("ask", "FAIL[[401]]", "failing")).toMatchObject({ code: 1, stdout: "" });
  const refused = await gateway.cli("ask", "hi", "--agent", "nobody", "--json");
  expect(refused.code).toBe(1);
  expect(JSON.parse(refused.stdout).error).toContain('no agent "nobody"');

  const hanging = launch(gateway, ["ask", "HANG[[]]", "--json"]);
  await expect.poll(() => JSON.stringify(gateway.claudeLog("prompt"))).toContain("HANG");
  hanging.child.kill("SIGINT");
  expect(await hanging.code).toBe(130);
  expect(JSON.parse(hanging.stdout).state).toBe("cancelled");
});

test("chat follows a switch of session, and the lists, send, login and tokens reach the gateway", async () => {
  const gateway = await startGateway({ users: { kid: {} } });
  await gateway.execute("SAY[[walrus]]", "desk");
  const chat = launch(gateway, ["chat"], "/resume desk\nRECALL[[walrus]]\n");
  expect(await chat.code).toBe(0);
  expect(chat.stdout).toMatch(/^Resumed.*\nREMEMBERED\n$/);

  const [agents, sent, login, token] = await Promise.all([
    gateway.cli("ask", "--list-agents", "--json"),
    gateway.cli("daemon", "send", "main", "SAY[[sent]]"),
    gateway.cli("login"),
    gateway.cli("user", "token", "kid"),
  ]);
  expect(JSON.parse(agents.stdout)).toMatchObject([{ id: "main" }]);
  expect(sent.stdout).toBe("sent\n");
  expect(login.stdout).toContain(`${gateway.url}/login?code=`);
  expect((await gateway.request("GET", "/api/v1/tokens", undefined, { token: token.stdout.trim() })).status).toBe(403);

  // With a gateway running, a command has no use for the schema or the database, which would double its time.
  gateway.env.NODE_DEBUG = "module";
  for (const { stderr } of await Promise.all([gateway.cli("daemon", "status"), gateway.cli("ask", "/status")])) {
    const code = stderr.match(/(?<=: load ")[^"]+\.js(?=")/g).map((path) => readFileSync(path, "utf8"));
    expect(code.join("")).toContain("#region src/cli/client.ts");
    expect(code.join("").match(/#region \S*(zod|jsonc-parser|undici|src\/store)\//g)).toBeNull();
  }
});

test("one of Wee's agents.json names the way to import it", async () => {
  const gateway = prepareGateway();
  writeFileSync(join(gateway.root, "agents.json"), '\uFEFF{"agents": [{"name": "devops", "path": "/opt"}]}');
  const { code, stderr } = await gateway.cli("ask", "hi", "default", "agents.json");
  expect(code).toBe(1);
  expect(stderr).toContain("trunkline migrate wee");
});
