import { existsSync, renameSync, rmSync } from "node:fs";
import { requireAgent } from "../../config/config.ts";
import { locateHome } from "../../config/home.ts";
import { readVariables } from "../../config/variables.ts";
import { UserError } from "../../core/errors.ts";
import { readRunning } from "../../gateway/running.ts";
import { readConfig, saveConfig } from "../config-file.ts";
import { formatTable, note, print, programName } from "../output.ts";
import { answer, isInteractive } from "../prompts.ts";
import { chooseRuntime, surveyClis } from "../runtime-choice.ts";
import { type AgentOptions, chooseWorkspace, furnish } from "./agent.ts";
import { addBot, pairOwner } from "./channel.ts";

interface InitOptions extends AgentOptions {
  force?: boolean;
  telegramToken?: string;
  apiUrl?: string;
  owner?: string;
}

async function setUpAgent(options: InitOptions): Promise<void> {
  if (!isInteractive()) note(formatTable(surveyClis().map(({ label, hint }) => [label, hint])));
  const { keys, changes } = await chooseRuntime(options);
  const workspace = await chooseWorkspace(options.workspace);
  saveConfig([...changes, { path: ["agents", "main"], value: { ...keys, workspace, mode: "ask" } }]);
  print(`The agent "main" runs on ${keys.runtime}. ${furnish(requireAgent(readConfig(), "main"), options)}`);
}

/** At a terminal a mistyped token is asked for again. */
async function setUpTelegram(options: InitOptions): Promise<boolean> {
  const message = "A Telegram bot token from @BotFather. Leave it empty to skip:";
  let given = options.telegramToken ?? readVariables(locateHome()).TELEGRAM_BOT_TOKEN;
  while (true) {
    const token = await answer(given, "--telegram-token", message, { fallback: "", secret: true });
    try {
      if (token) await addBot("telegram", { token, apiUrl: options.apiUrl, account: "main", replace: true });
      return token !== "";
    } catch (error) {
      if (!isInteractive() || !(error instanceof UserError)) throw error;
      note(error.message, "red");
      given = undefined;
    }
  }
}

export async function init(options: InitOptions): Promise<void> {
  const home = locateHome();
  const program = programName();
  const kept = existsSync(home.config) ? `${home.config}.${Date.now()}.old` : undefined;
  if (kept && !options.force) {
    const fix = `Add to it with \`${program} agent add\` or \`${program} channel add\`, or start over with --force.`;
    throw new UserError("conflict", `${home.config} exists already. ${fix}`);
  }
  if (kept) renameSync(home.config, kept);
  // After Ctrl-C or a refused flag the config is as it was, so the same command can be run again.
  const undo = () => (kept ? renameSync(kept, home.config) : rmSync(home.config, { force: true }));
  process.once("exit", undo);
  saveConfig(options.owner ? [{ path: ["users", "owner"], value: { role: "owner", ids: [options.owner] } }] : []);
  await setUpAgent(options);
  process.off("exit", undo);
  if (kept) note(`The old config is kept as ${kept}.`);
  if (await setUpTelegram(options)) await pairOwner();

  const next = [
    [`  ${program} chat`, "talk to the agent here"],
    ...(readRunning(home) ? [] : [[`  ${program} daemon start --detach`, "start the gateway"]]),
    [`  ${program} login`, "open the web app"],
    [`  ${program} service install`, "keep the gateway running for good"],
  ];
  print(`Wrote ${home.config}. Next:\n${formatTable(next)}`);
}
