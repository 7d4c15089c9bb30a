import { execFileSync, spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { prepareGateway } from "../support/gateway.ts";

const ODD_FOLDER = '/opt/my "tools" 100% <$a&b>';

function withOddPath() {
  const gateway = prepareGateway({}, { TRUNKLINE_TOKEN: undefined });
  gateway.env.PATH = `${join(gateway.root, "bin")}:${ODD_FOLDER}:${process.env.PATH}`;
  return gateway;
}

test("the systemd unit passes systemd's own check, carries the PATH, and is started", async () => {
  const gateway = withOddPath();
  const calls = join(gateway.root, "calls");
  mkdirSync(join(gateway.root, "bin"));
  writeFileSync(join(gateway.root, "bin/systemctl"), `#!/bin/sh\necho "$*" >> ${calls}\n`, { mode: 0o755 });

  expect((await gateway.cli("service", "install", "--manager", "systemd")).code).toBe(0);
  const unit = join(gateway.root, ".config/systemd/user/trunkline.service");
  expect(spawnSync("systemd-analyze", ["verify", unit], { encoding: "utf8" })).toMatchObject({ status: 0, stderr: "" });
  expect(readFileSync(unit, "utf8")).toContain('/opt/my \\"tools\\" 100%% <$a&b>');
  expect(readFileSync(calls, "utf8")).toBe("--user daemon-reload\n--user enable trunkline\n--user restart trunkline\n");
});

test("the launchd file reads back as a property list with the same PATH", async () => {
  const { stdout } = await withOddPath().cli("service", "install", "--manager", "launchd", "--print");
  const toJson = "import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.stdin.buffer.read())))";
  const plist = JSON.parse(execFileSync("python3", ["-c", toJson], { input: stdout }));
  expect(plist.EnvironmentVariables.PATH.split(":")).toContain(ODD_FOLDER);
  expect(plist.ProgramArguments.slice(-2)).toEqual(["daemon", "start"]);
});

test("a service is not installed while the config leans on a variable of this shell", async () => {
  const gateway = prepareGateway({ providers: { local: { apiKey: "${LOCAL_KEY}" } } }, { LOCAL_KEY: "dummy-key" });
  const refused = await gateway.cli("service", "install", "--no-start");
  expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("would lack LOCAL_KEY") });
});
