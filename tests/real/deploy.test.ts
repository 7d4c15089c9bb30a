import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readFileSync,
  realpathSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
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

/** For the server's real npm: a registry whose one package is this checkout's SQLite, compiled already. */
async function startRegistry(folder) {
  const installed = (path) => realpathSync(join(PROJECT, "node_modules", path));
  const copy = (from, to) => cpSync(installed(from), join(folder, "package", to), { recursive: true });
  const { name, version, main, exports } = JSON.parse(readFileSync(installed("better-sqlite3/package.json")));
  const parts = ["lib", "prebuilds", "build/Release/better_sqlite3.node"];
  const exists = (path) => existsSync(join(PROJECT, "node_modules", path));
  for (const part of parts.filter((one) => exists(`${name}/${one}`))) copy(`${name}/${part}`, part);
  const bundleDependencies = ["bindings", "file-uri-to-path"].filter(exists);
  for (const library of bundleDependencies) copy(library, `node_modules/${library}`);
  const dependencies = Object.fromEntries(bundleDependencies.map((library) => [library, "*"]));
  const manifest = { name, version, main, exports, dependencies, bundleDependencies };
  writeFileSync(join(folder, "package/package.json"), JSON.stringify(manifest));
  const tarball = execFileSync("tar", ["-cz", "package"], { cwd: folder, maxBuffer: 2 ** 27 });

  const registry = createServer(({ url, headers }, response) => {
    const versions = { [version]: { ...manifest, dist: { tarball: `http://${headers.host}/package.tgz` } } };
    response.end(url.endsWith(".tgz") ? tarball : JSON.stringify({ name, versions, "dist-tags": { latest: version } }));
  });
  await once(registry.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void registry.close());
  return `http://127.0.0.1:${registry.address().port}`;
}

/** A real sshd on loopback whose sessions live in the server's scratch home. */
async function startSshd(server) {
  const file = (name) => join(server.root, name);
  const port = await freePort();
  for (const key of ["host", "client"]) execFileSync("ssh-keygen", ["-q", "-t", "ed25519", "-N", "", "-f", file(key)]);
  writeFileSync(file(".npmrc"), `registry=${await startRegistry(file("registry"))}\nupdate-notifier=false\n`);
  writeFileSync(file(".profile"), `export PATH=${dirname(process.execPath)}:$PATH TRUNKLINE_HOME=${server.home}\n`);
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
    const manifest = JSON.parse(readFileSync(join(PROJECT, "package.json")));
    writeFileSync(join(checkout, "package.json"), JSON.stringify({ ...manifest, scripts: { test: script } }));
    const args = [program, "daemon", "deploy", ...target, "--restart"];
    return promisify(execFile)(process.execPath, args, { env: laptop.env });
  };
  await expect(deployWithTests("false")).rejects.toThrow("The tests failed");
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
  await expect(deployWithTests("true")).rejects.toThrow("Rolled back");
  expect(current()).toBe(good);
  expect((await server.cli("daemon", "status")).code).toBe(0);
  expect((await server.cli("ask", "RECALL[[plover]]")).stdout).toBe("REMEMBERED\n");
});
