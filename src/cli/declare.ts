// How a command is declared, and the flags that several share.
import { type Command, InvalidArgumentError, Option } from "commander";
import { MODES } from "../core/principal.ts";

type Actions = Record<string, (...args: unknown[]) => unknown>;

/** Declares commands that each load a file of `commands/` and call its function of the same name. */
export function commandsOf<File>(parent: Command, load: () => Promise<File>) {
  return (usage: `${keyof File & string}${"" | ` ${string}`}`, description: string): Command => {
    const command = parent.command(usage).description(description);
    return command.action(async (...args) => {
      await ((await load()) as Actions)[command.name()]?.(...args);
    });
  };
}

export const json = () => new Option("--json", "print JSON");
export const mode = (description: string) => new Option("--mode <mode>", description).choices(MODES);

/** For a flag that may be repeated. */
export const collect = (value: string, earlier: string[] = []) => [...earlier, value];

export function wholeNumber(value: string): number {
  if (!/^\d+$/.test(value)) throw new InvalidArgumentError("It takes a whole number.");
  return Number(value);
}

export function withSessionOptions(command: Command): Command {
  return command
    .option("--agent <agent>", "move the session to this agent")
    .option("--runtime <runtime>", "move the session to this runtime")
    .option("--model <model>", "move the session to this model")
    .addOption(mode("what the session may do unasked"));
}

export function withAgentOptions(command: Command): Command {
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

export function withManagerOptions(command: Command): Command {
  return command
    .addOption(new Option("--manager <name>", "default: this system's").choices(["systemd", "launchd"]))
    .option("--system", "systemd: a system unit that runs as root, in place of a user unit");
}
