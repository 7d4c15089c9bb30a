import { execFileSync, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { appendFileSync, cpSync, mkdirSync, readFileSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PROGRAM, prepareGateway } from "../support/gateway.ts";

const PROJECT = dirname(dirname(PROGRAM));

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** A real sshd on loopback whose sessions live in the server's scratch home. Only its npm is a stand-in. */
async function startSshd(server) {
  const file = (name) => join(server.root, name);
  const port = await freePort();
  for (const key of ["host", "client"]) execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file(key)]);
  mkdirSync(file("bin"));
  writeFileSync(
    file("bin/npm"),
    `#!/bin/sh\n[ -e node_modules ] || { mkdir node_modules; ln -s ${PROJECT}/node_modules/better-sqlite3 node_modules/; }\n`,
    { mode: 0o755 },
  );
  writeFileSync(
    file(".profile"),
    `export PATH=${file("bin")}:${dirname(process.execPath)}:$PATH TRUNKLINE_HOME=${server.home}\n`,
  );
  const settings = [
    `ListenAddress 127.0.0.1:${port}`,
    `HostKey ${file("host")}`,
    `AuthorizedKeysFile ${file("client.pub")}`,
  ];
  const fixed = [
    "StrictModes no",
    "UsePAM no",
    "PasswordAuthentication no",
    "PidFile none",
    `SetEnv HOME=${server.root}`,
  ];
  writeFileSync(file("sshd_config"), [...settings, ...fixed].join("\n"));
  if (process.getuid() === 0) mkdirSync("/run/sshd", { recursive: true });

  const sshd = spawn("/usr/sbin/sshd", ["-D", "-e", "-f", file("sshd_config")]);
  onTestFinished(() => sshd.kill());
  await once(sshd.stderr, "data");
  sshd.stderr.resume();
  writeFileSync(file("known"), `[127.0.0.1]:${port} ${readFileSync(file("host.pub"))}`);
  return [
    "127.0.0.1",
    "-p",
    String(port),
    "-i",
    file("client"),
    "-o",
    `UserKnownHostsFile=${file("known")}`,
    "-o",
    "BatchMode=yes",
  ];
}

test("deploy ships a release and restarts, and goes back when the next one does not start", {
  timeout: 120_000,
}, async () => {
  const laptop = prepareGateway();
  const server = prepareGateway({}, { TRUNKLINE_TOKEN: undefined });
  onTestFinished(() => server.cli("daemon", "stop"));
  const target = await startSshd(server);
  const current = () => realpathSync(join(server.root, ".local/share/trunkline/current"));

  expect(await laptop.cli("daemon", "deploy", ...target, "--restart", "--no-tests")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("healthy"),
  });
  expect((await server.cli("ask", "SAY[[plover]]")).stdout).toBe("plover\n");
  const good = current();

  // A checkout whose tests fail, and then one whose release migrates the database and dies.
  const checkout = join(laptop.root, "checkout");
  const program = join(checkout, "dist/trunkline.js");
  cpSync(join(PROJECT, "dist"), join(checkout, "dist"), { recursive: true });
  symlinkSync(join(PROJECT, "node_modules"), join(checkout, "node_modules"));
  mkdirSync(join(checkout, "tests"));
  const deployWithTests = (script) => {
    writeFileSync(join(checkout, "package.json"), JSON.stringify({ type: "module", scripts: { test: script } }));
    return spawnSync(process.execPath, [program, "daemon", "deploy", ...target, "--restart"], {
      env: laptop.env,
      encoding: "utf8",
    });
  };
  expect(deployWithTests("false")).toMatchObject({ status: 1, stderr: expect.stringContaining("The tests failed") });
  appendFileSync(
    program,
    `if (process.argv.includes("start")) {
      const path = process.env.TRUNKLINE_HOME + "/trunkline.db";
      const db = new (require("better-sqlite3"))(path);
      db.prepare("VACUUM INTO ?").run(path + ".before-upgrade");
      db.exec("UPDATE schema_versions SET version = 99");
      process.exit(1);
    }`,
  );
  expect(deployWithTests("true")).toMatchObject({ status: 1, stderr: expect.stringContaining("Rolled back") });
  expect(current()).toBe(good);
  expect((await server.cli("daemon", "status")).code).toBe(0);
  expect((await server.cli("ask", "RECALL[[plover]]")).stdout).toBe("REMEMBERED\n");
});
