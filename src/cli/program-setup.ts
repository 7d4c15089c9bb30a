// The commands that set a gateway up and keep it running.
import { Argument, type Command, Option } from "commander";
import { MODES } from "../core/principal.ts";
import { collect, run } from "./declare.ts";

function withAgentOptions(command: Command): Command {
  return command
    .option("--runtime <runtime>", "claude, codex, gemini, opencode, copilot, pi, devin or api")
    .option("--workspace <folder>", "the folder or repository to work in; default: a new one in the home")
    .option("--model <model>", "default: the runtime's own")
    .option("--provider <name>", "a key of providers in the config")
    .option("--base-url <url>", "for api: a new provider's address")
    .option("--api-key <key>", "for api: its key, which goes to .env")
    .option("--domain <name>", "a folder for one area of its work; may be repeated", collect)
    .option("--starter-kit", "add the starter files even to a folder that is in use; none is overwritten")
    .option("--no-starter-kit", "add none even to a new folder");
}

export function addInit(program: Command): void {
  withAgentOptions(program.command("init").description("set up an agent and a bot, step by step"))
    .option("--telegram-token <token>", "a bot's token, which goes to .env")
    .option("--api-url <url>", "a self-hosted Bot API server")
    .option("--owner <identity>", "such as telegram:1001, in place of pairing by code")
    .option("--force", "start over; the old config is kept beside the new")
    .action(run(() => import("./commands/init.ts"), "init"));
}

export function addAgents(program: Command): void {
  const load = () => import("./commands/agent.ts");
  const agent = program.command("agent").description("manage the agents");
  withAgentOptions(agent.command("add [name]").description("add an agent, with a starter kit in a new workspace"))
    .option("--description <text>", "what it is for")
    .addOption(new Option("--mode <mode>", "default: ask").choices(MODES))
    .action(run(load, "add"));
  agent.command("list").description("list the agents").option("--json", "print JSON").action(run(load, "list"));
  agent.command("remove <name>").description("remove an agent, and keep its workspace").action(run(load, "remove"));
}

export function addChannels(program: Command): void {
  const load = () => import("./commands/channel.ts");
  const channel = program.command("channel").description("connect chat apps");
  channel
    .command("add")
    .description("check a bot's token and set it up")
    .addArgument(new Argument("[platform]").choices(["telegram", "discord", "slack", "whatsapp", "webex", "gitlab"]))
    .option("--token <token>", "the bot's token, which goes to .env")
    .option("--app-token <token>", "Slack: the app-level token")
    .option("--account <name>", "a name for this bot; default: main")
    .option("--agent <agent>", "the agent that answers")
    .option("--api-url <url>", "a self-hosted server")
    .option("--replace", "give an existing bot a new token")
    .option("--dedicated", "WhatsApp: the number is the bot's own, not your personal one")
    .action(run(load, "add"));
  channel.command("list").description("list the bots").option("--json", "print JSON").action(run(load, "list"));
  channel.command("remove <platform> [account]").description("remove a bot").action(run(load, "remove"));
}

function withManagerOptions(command: Command): Command {
  return command
    .addOption(new Option("--manager <name>", "default: this system's").choices(["systemd", "launchd"]))
    .option("--system", "systemd: a system unit that runs as root, in place of a user unit");
}

export function addOperations(program: Command): void {
  const backups = () => import("./commands/backup.ts");
  const services = () => import("./commands/service.ts");
  program
    .command("doctor")
    .description("check the whole set-up, and name each fix; fails if there is an error")
    .option("--strict", "fail on warnings too")
    .option("--json", "print JSON")
    .action(run(() => import("./commands/doctor.ts"), "doctor"));
  program
    .command("backup <file>")
    .description("save the home to a .tar.gz, also while the gateway runs")
    .option("--force", "overwrite the file")
    .action(run(backups, "backup"));
  program
    .command("restore <file>")
    .description("put a backup in the home")
    .option("--force", "replace a home that is in use; what was there is kept")
    .action(run(backups, "restore"));
  program
    .command("migrate")
    .description("import another gateway's set-up, and change nothing there")
    .addArgument(new Argument("<source>").choices(["wee", "agentx", "aetheel", "openclaw"]))
    .argument("[path]", "its folder; default: this one, or ~/.openclaw")
    .option("--dry-run", "only show what would be imported")
    .option("--activate", "the source is stopped: switch on its bots, jobs and hooks here")
    .option("--json", "print JSON")
    .action(run(() => import("./commands/migrate.ts"), "migrate"));
  const service = program.command("service").description("keep the gateway running with systemd or launchd");
  withManagerOptions(service.command("install").description("write the service, and start it"))
    .option("--print", "only print its file")
    .option("--no-start", "only write its file")
    .action(run(services, "install"));
  withManagerOptions(service.command("uninstall").description("stop and remove it")).action(run(services, "uninstall"));
}
