// The commands and their flags. A command's code is loaded only when it runs.
import { Command, Option } from "commander";
import { MODES, ROLES } from "../core/principal.ts";
import { VERSION } from "../core/version.ts";
import { collect, run, wholeNumber } from "./declare.ts";
import { addAgents, addChannels, addInit, addOperations } from "./program-setup.ts";

const roleOption = () => new Option("--role <role>", "default: member").choices(ROLES);

function withSessionOptions(command: Command): Command {
  return command
    .option("--agent <agent>", "move the session to this agent")
    .option("--runtime <runtime>", "move the session to this runtime")
    .option("--model <model>", "move the session to this model")
    .addOption(new Option("--mode <mode>", "what the session may do unasked").choices(MODES));
}

function addConversation(program: Command): void {
  withSessionOptions(program.command("ask"))
    .description("send one message or /command, and print the reply")
    .argument("[prompt]", "- or nothing reads standard input")
    .argument("[session]", "the conversation to continue", "default")
    .argument("[config]", "the same as --config")
    .option("-c, --config <file>", "use this config file in place of the home's")
    .option("--json", "print JSON")
    .option("--list-agents", "list the agents")
    .option("--list-runtimes", "list the runtimes")
    .option("--list-models", "list the models of the agent's runtime")
    .action(run(() => import("./commands/ask.ts"), "ask"));
  withSessionOptions(program.command("chat"))
    .description("talk to an agent in this terminal")
    .argument("[session]", "the conversation to continue", "default")
    .action(run(() => import("./commands/chat.ts"), "chat"));
  program
    .command("attach")
    .description("open a conversation in its CLI's own interface")
    .argument("[session]", "default: an owner's latest private one")
    .action(run(() => import("./commands/attach.ts"), "attach"));
}

function addDaemon(program: Command): void {
  const daemon = program.command("daemon").description("start, stop and watch the gateway");
  daemon
    .command("start")
    .description("run the gateway")
    .option("-d, --detach", "run it in the background, and return once it is up")
    .addOption(new Option("--report-to-parent").hideHelp())
    .action(run(() => import("./commands/start.ts"), "start"));
  daemon
    .command("stop")
    .description("stop the gateway, and wait until it has gone")
    .action(run(() => import("./commands/daemon.ts"), "stop"));
  daemon
    .command("status")
    .description("show agents, bots and problems; fails if no gateway runs")
    .option("--json", "print JSON")
    .action(run(() => import("./commands/daemon.ts"), "status"));
  daemon
    .command("logs")
    .description("print the end of the log")
    .option("-f, --follow", "keep printing new lines")
    .option("-n, --lines <count>", "how many lines", wholeNumber, 100)
    .option("--json", "print the JSON lines as they are stored")
    .action(run(() => import("./commands/logs.ts"), "logs"));
  daemon
    .command("send <agent> <message>")
    .description("give an agent of the running gateway one task, in a new session")
    .option("--peer <peer>", "the agent is one of this peer's")
    .option("--json", "print JSON")
    .action(run(() => import("./commands/ask.ts"), "send"));
  daemon
    .command("deploy <host>")
    .description("install this build on a server over SSH")
    .option("-i, --identity <file>", "the SSH key")
    .option("-p, --port <port>", "the SSH port")
    .option("-o, --ssh-option <option>", "as ssh's -o; may be repeated", collect)
    .option("--restart", "restart its gateway, check its health, and roll back if that fails")
    .option("--no-tests", "in a checkout, do not run the tests first")
    .action(run(() => import("./commands/deploy.ts"), "deploy"));
  program
    .command("worker")
    .description("run a gateway's agents on this machine")
    .action(run(() => import("./commands/worker.ts"), "work"));
}

function addUsers(program: Command): void {
  const users = () => import("./commands/user.ts");
  const access = () => import("./commands/access.ts");
  program
    .command("login")
    .description("print a one-time sign-in link for the browser")
    .option("--user <name>", "sign in as this user; default: the owner")
    .action(run(access, "login"));
  const user = program.command("user").description("manage who may talk to the agents");
  user
    .command("add <name>")
    .description("add a user, or change one")
    .addOption(roleOption())
    .option("--id <identity>", "such as telegram:1001; may be repeated", collect)
    .option("--agent <agent>", "an agent that they may use; may be repeated", collect)
    .option("--pin-agent <agent>", "the only agent that they reach")
    .option("--pin-runtime <runtime>", "the only runtime that they use")
    .option("--pin-model <model>", "the only model that they use")
    .addOption(new Option("--max-mode <mode>", "the most that their turns may do").choices(MODES))
    .option("--trusted", "let a member approve their own commands, which gives them the machine")
    .option("--no-trusted", "take that back")
    .action(run(users, "add"));
  user.command("list").description("list the users").option("--json", "print JSON").action(run(users, "list"));
  user.command("remove <name>").description("remove a user").action(run(users, "remove"));
  user.command("block <id>").description("ignore a user, or an identity").action(run(users, "block"));
  user.command("unblock <id>").description("undo a block").action(run(users, "unblock"));
  user
    .command("approve [code]")
    .description("let in the stranger with this pairing code; without one, list who waits")
    .addOption(roleOption())
    .option("--user <name>", "their name; an existing user gains the identity")
    .option("--json", "print JSON")
    .action(run(access, "approve"));
  user
    .command("token [name]")
    .description("make an API token with a user's rights; without a name, list tokens and logins")
    .option("--label <text>", "what it is for")
    .option("--peer", "for another machine: it works only for A2A")
    .option("--revoke <id>", "revoke this token or login")
    .option("--json", "print JSON")
    .action(run(access, "token"));
}

function addSchedules(program: Command): void {
  const jobs = () => import("./commands/cron.ts");
  const cron = program.command("cron").description("manage scheduled jobs");
  cron
    .command("add [id]")
    .description("add a job to the config")
    .option("--schedule <when>", 'a cron expression, or words such as "Mondays at 8:30"')
    .option("--prompt <text>", "what the agent is asked")
    .option("--agent <agent>", "default: the default agent")
    .option("--timezone <zone>", "such as Europe/Berlin")
    .option("--deliver <address>", "where results go, such as telegram:1001")
    .option("--runtime <runtime>", "default: the agent's")
    .option("--model <model>", "default: the agent's")
    .addOption(new Option("--mode <mode>", "default: the agent's").choices(MODES))
    .option("--timeout <seconds>", "for the whole run", wholeNumber)
    .option("--allow <rule>", "what it may run unasked; may be repeated", collect)
    .option("--precheck <command>", "the agent runs only if this prints something")
    .action(run(jobs, "add"));
  cron.command("list").description("list all jobs").option("--json", "print JSON").action(run(jobs, "list"));
  cron.command("remove <id>").description("remove a job").action(run(jobs, "remove"));
  cron.command("enable <id>").description("switch a job on, or resume it").action(run(jobs, "enable"));
  cron.command("disable <id>").description("switch a job off").action(run(jobs, "disable"));

  const hooks = () => import("./commands/hook.ts");
  const hook = program.command("hook").description("manage what runs on events");
  hook
    .command("add [agent]")
    .description("add a hook to the config")
    .option("--event <event>", "startup, shutdown, turn.start, turn.end, tool.before or tool.after")
    .option("--matcher <pattern>", "a regular expression for the tool, or the turn's source or state")
    .option("--prompt <text>", "for startup and shutdown: what the agent is asked")
    .option("--command <command>", "gets the event as JSON on standard input")
    .option("--url <url>", "gets the event as a JSON POST")
    .option("--timeout <seconds>", "how long it may take", wholeNumber)
    .option("--name <name>", "its key in the config")
    .action(run(hooks, "add"));
  hook.command("list").description("list the hooks").option("--json", "print JSON").action(run(hooks, "list"));
  hook.command("remove <name>").description("remove a hook").action(run(hooks, "remove"));
}

function addSkills(program: Command): void {
  const skills = () => import("./commands/skill.ts");
  const skill = program.command("skill").description("manage the agents' skills");
  const forAgent = (usage: string, fallback: string) =>
    skill.command(usage).option("--agent <agent>", `default: ${fallback}`);
  const all = () => new Option("--all", "for every agent").conflicts("agent");
  const acceptRisks = () => new Option("--accept-risks", "go on despite what the scan finds");
  forAgent("add <source>", "the default agent")
    .description("scan and install the skills in a folder or a git URL[#ref]")
    .addOption(all())
    .option("--only <name>", "install only this skill; may be repeated", collect)
    .addOption(acceptRisks())
    .action(run(skills, "add"));
  forAgent("list", "all").description("list the skills").option("--json", "print JSON").action(run(skills, "list"));
  forAgent("update [name]", "all")
    .description("fetch installed skills again")
    .addOption(acceptRisks())
    .action(run(skills, "update"));
  forAgent("remove <name>", "the default agent")
    .description("remove a skill")
    .addOption(all())
    .action(run(skills, "remove"));
}

function addMesh(program: Command): void {
  const peers = () => import("./commands/mesh.ts");
  const mesh = program.command("mesh").description("manage the other gateways and A2A agents that take work");
  mesh
    .command("add <name> <url>")
    .description("check a peer and its token, then add it")
    .option("--token <token>", "what the peer's owner gave you; - reads standard input")
    .option("--user <name>", "who may use it besides owners; may be repeated", collect)
    .action(run(peers, "add"));
  mesh.command("list").description("check each peer").option("--json", "print JSON").action(run(peers, "list"));
  mesh.command("remove <name>").description("remove a peer").action(run(peers, "remove"));
}

function addConfig(program: Command): void {
  const load = () => import("./commands/config.ts");
  const config = program.command("config").description("check and show the settings");
  config.command("check").description("name each mistake, with its line and fix").action(run(load, "check"));
  config.command("show").description("print the settings with defaults, secrets hidden").action(run(load, "show"));
}

/** Commander suggests only among a command's siblings, and people type `status` for `daemon status`. */
function withDeeperSuggestion(program: Command, error: string): string {
  const typed = /^error: unknown command '(\w+)'\n$/.exec(error)?.[1];
  const parents = program.commands.filter(({ commands }) => commands.some((command) => command.name() === typed));
  const meant = parents.map((parent) => `${parent.name()} ${typed}`);
  return meant.length > 0 ? `${error}(Did you mean ${meant.join(", or ")}?)\n` : error;
}

export function createProgram(): Command {
  const program: Command = new Command("trunkline")
    .description("Your coding agents, behind chat apps, a browser, a terminal and HTTP.")
    .version(VERSION)
    .configureOutput({ outputError: (error, write) => write(withDeeperSuggestion(program, error)) });
  for (const add of [
    addInit,
    addConversation,
    addDaemon,
    addAgents,
    addUsers,
    addChannels,
    addSchedules,
    addMesh,
    addSkills,
    addConfig,
    addOperations,
  ])
    add(program);
  return program;
}
