import { execFile } from "node:child_process";
import { existsSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { homedir, userInfo } from "node:os";
import { delimiter, dirname, isAbsolute, join } from "node:path";
import { promisify } from "node:util";
import { type Home, locateHome } from "../../config/home.ts";
import { loadConfig } from "../../config/load.ts";
import { readEnvFile } from "../../config/variables.ts";
import { messageOf, UserError } from "../../core/errors.ts";
import { readTextFile } from "../../core/files.ts";
import { oneLine } from "../../core/text.ts";
import { readRunning } from "../../gateway/running.ts";
import { saveConfig } from "../config-file.ts";
import { note, print, programName, shellWord, write } from "../output.ts";
import { LAUNCHD_LABEL, launchdPlist, SERVICE_NAME, type Service, systemdUnit } from "../service-files.ts";
import { stop } from "./daemon.ts";

interface Options {
  manager?: "systemd" | "launchd";
  system?: boolean;
  print?: boolean;
  start?: boolean;
}

interface Manager {
  file: string;
  text(service: Service): string;
  start: string[][];
  stop: string[];
  advice?: string;
}

function systemd(systemWide: boolean): Manager {
  const systemctl = systemWide ? ["systemctl"] : ["systemctl", "--user"];
  const folder = systemWide
    ? "/etc/systemd/system"
    : join(process.env.XDG_CONFIG_HOME || join(homedir(), ".config"), "systemd/user");
  return {
    file: join(folder, `${SERVICE_NAME}.service`),
    text: (service) => systemdUnit(service, { systemWide }),
    start: [["daemon-reload"], ["enable", SERVICE_NAME], ["restart", SERVICE_NAME]].map((args) => [
      ...systemctl,
      ...args,
    ]),
    stop: [...systemctl, "disable", "--now", SERVICE_NAME],
    advice: systemWide ? undefined : "To keep it running while you are logged out: loginctl enable-linger",
  };
}

function launchd(): Manager {
  const file = join(homedir(), "Library/LaunchAgents", `${LAUNCHD_LABEL}.plist`);
  const domain = `gui/${userInfo().uid}`;
  return {
    file,
    text: launchdPlist,
    start: [["launchctl", "bootstrap", domain, file]],
    stop: ["launchctl", "bootout", `${domain}/${LAUNCHD_LABEL}`],
  };
}

function managerOf({
  manager = process.platform === "darwin" ? "launchd" : "systemd",
  system = false,
}: Options): Manager {
  return manager === "launchd" ? launchd() : systemd(system);
}

/** A service manager starts with a bare PATH, on which no agent CLI would be found. */
function serviceOf(home: Home): Service {
  const folders = [dirname(process.execPath), ...(process.env.PATH ?? "").split(delimiter)];
  const PATH = [...new Set(folders.filter(isAbsolute))].join(delimiter);
  const env = { PATH, HOME: homedir(), TRUNKLINE_HOME: home.folder };
  return {
    command: [process.execPath, process.argv[1] ?? "", "daemon", "start"],
    env,
    errorLog: join(dirname(home.log), "service.log"),
  };
}

/** The service will not have this shell's variables, and secrets do not belong in its file. */
function refuseShellVariables(home: Home, { env }: Service): void {
  loadConfig(home);
  const kept = { ...readEnvFile(home), ...env };
  const text = (readTextFile(home.config) ?? "").replace(/^\s*\/\/.*$/gm, "");
  const used = [...text.matchAll(/(?<!\$)\$\{(\w+)\}/g)].map(([, name = ""]) => name);
  const missing = [...new Set([...used, "TRUNKLINE_TOKEN"])].filter((name) => process.env[name] && !(name in kept));
  if (missing.length > 0)
    throw new UserError("invalid", `The service would lack ${missing.join(", ")}. Put that in ${home.env} first.`);
}

const run = ([program = "", ...args]: string[]) => promisify(execFile)(program, args);

export async function install(options: Options): Promise<void> {
  const home = locateHome();
  const manager = managerOf(options);
  const service = serviceOf(home);
  if (options.print) return write(manager.text(service));
  saveConfig([]);
  refuseShellVariables(home, service);
  const isUpdate = existsSync(manager.file);
  for (const file of [manager.file, service.errorLog]) mkdirSync(dirname(file), { recursive: true });
  writeFileSync(manager.file, manager.text(service));
  print(`Wrote ${manager.file}.`);

  const byHand = manager.start.map((words) => words.map(shellWord).join(" ")).join(" && ");
  if (options.start === false) return print(`Start it with: ${byHand}`);
  try {
    // It fails if the service was never loaded, which is as good.
    if (isUpdate) await run(manager.stop).catch(() => {});
    for (const command of manager.start) {
      // As late as possible, so that a machine without this service manager keeps its gateway.
      if (command === manager.start.at(-1) && readRunning(home)) await stop();
      await run(command);
    }
  } catch (error) {
    const lines = [
      `It could not be started (${oneLine(messageOf(error))}).`,
      `Once that is mended, run: ${byHand}`,
      `With no service manager, as in a container, use \`${programName()} daemon start --detach\` or PM2.`,
    ];
    throw new UserError("unavailable", lines.join("\n"));
  }
  print("The gateway is starting, and will start again after a crash or a reboot.");
  if (manager.advice) note(manager.advice);
}

export async function uninstall(options: Options): Promise<void> {
  const { file, stop: stopCommand } = managerOf(options);
  if (!existsSync(file)) throw new UserError("not_found", `There is no ${file}.`);
  await run(stopCommand).catch((error) => note(`It could not be stopped: ${oneLine(messageOf(error))}`));
  rmSync(file);
  print(`Removed ${file}. The home is as it was.`);
}
