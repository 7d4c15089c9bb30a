import { existsSync } from "node:fs";
import { type Home, locateHome } from "../../config/home.ts";
import { type LoadedConfig, loadConfig } from "../../config/load.ts";
import { Redactor } from "../../config/secrets.ts";
import { messageOf } from "../../core/errors.ts";
import { plural } from "../../core/text.ts";
import { readRunning } from "../../gateway/running.ts";
import { runningClient } from "../client.ts";
import { checkAgents } from "../doctor/agents.ts";
import { type Finding, fault, ok, warning } from "../doctor/finding.ts";
import { checkBots, checkExposure, checkPorts } from "../doctor/network.ts";
import { checkStorage } from "../doctor/storage.ts";
import { formatTable, print, printJson, programName } from "../output.ts";
import { withProgress } from "../prompts.ts";
import { readHealth } from "../report.ts";
import { checkSchedules } from "./config.ts";

const MARKS = { ok: "✓", warning: "!", error: "✗" };

async function checkGateway(home: Home): Promise<Finding[]> {
  try {
    const { problems, version } = await readHealth(runningClient(home));
    return [ok("gateway", `Version ${version} is running.`), ...problems.map((problem) => fault("gateway", problem))];
  } catch (error) {
    return [fault("gateway", messageOf(error))];
  }
}

async function checkConfigured(home: Home): Promise<Finding[]> {
  let loaded: LoadedConfig;
  try {
    loaded = loadConfig(home);
    await checkSchedules(home, loaded.config);
  } catch (error) {
    return messageOf(error)
      .split("\n")
      .map((problem) => fault("config", problem));
  }
  const { config, secrets } = loaded;
  const found = existsSync(home.config)
    ? ok("config", `${home.config} is valid.`)
    : warning("config", `There is no ${home.config} yet.`, `Run \`${programName()} init\`.`);
  const checks = await Promise.all([
    checkAgents(home, loaded),
    checkBots(config),
    readRunning(home) ? checkGateway(home) : checkPorts(config),
  ]);
  const redactor = new Redactor();
  redactor.add(secrets);
  return [found, ...checks.flat(), ...checkExposure(home, config)].map((one) => ({
    ...one,
    text: redactor.hide(one.text),
  }));
}

export async function doctor({ json, strict }: { json?: boolean; strict?: boolean }): Promise<void> {
  const home = locateHome();
  const findings = await withProgress("Checking", async () => [
    ...(await checkConfigured(home)),
    ...(await checkStorage(home)),
  ]);
  const count = (level: Finding["level"]) => findings.filter((finding) => finding.level === level).length;
  if (count("error") > 0 || (strict && count("warning") > 0)) process.exitCode = 1;
  if (json) return printJson(findings);
  const rows = findings.flatMap(({ level, topic, text, fix }) => [
    [MARKS[level], topic, text],
    ...(fix ? [["", "", `Fix: ${fix}`]] : []),
  ]);
  print(`${formatTable(rows)}\n\n${plural(count("error"), "error")}, ${plural(count("warning"), "warning")}.`);
}
