import type { Command, CommandLookup } from "../core/command.ts";
import { inlineCode } from "../core/markdown.ts";
import type { Principal } from "../core/principal.ts";
import type { Session } from "../core/turn.ts";

/** The name under which `!<command>` is in the table. */
export const SHELL_COMMAND = "!";

const SLASH_COMMAND = /^\/([\w-]+)(?:\s+(.*))?$/s;
/** Not `!!`, `!?` or `![image](…)`, which are ordinary text. */
const SHELL_LINE = /^!([\w./~$("'].*)$/s;

/** The one list behind dispatch, /help, the platforms' menus and typeahead. */
export class CommandTable implements CommandLookup {
  /** Answers for a name that is not in the table, such as a skill's. */
  fallback: ((name: string, session: Session) => Command | undefined) | undefined;
  readonly #commands = new Map<string, Command>();

  constructor() {
    this.add(
      {
        name: "help",
        summary: "List the commands",
        repeatable: true,
        run: ({ sender }) => this.#help(sender),
      },
      {
        name: "start",
        summary: "Say hello",
        hidden: true,
        repeatable: true,
        run: () => "Send a message to begin, or /help for the commands.",
      },
    );
  }

  add(...commands: Command[]): void {
    for (const command of commands) this.#commands.set(command.name, command);
  }

  match(text: string, session?: Session): { command: Command; args: string } | undefined {
    const line = text.trim();
    const shell = SHELL_LINE.exec(line)?.[1];
    const [, name = "", args = ""] = shell ? [line, SHELL_COMMAND, shell] : (SLASH_COMMAND.exec(line) ?? []);
    const command =
      this.#commands.get(name.toLowerCase()) ?? (name && session ? this.fallback?.(name, session) : undefined);
    return command && { command, args };
  }

  /** What one person may use, or without a viewer, every slash command. */
  list(viewer?: Principal): Command[] {
    const isShown = ({ hidden, ownerOnly, name }: Command) =>
      !hidden && (viewer ? !ownerOnly || viewer.role === "owner" : name !== SHELL_COMMAND);
    return [...this.#commands.values()].filter(isShown);
  }

  #help(viewer: Principal): string {
    const lines = this.list(viewer).map(({ name, usage, summary }) => {
      const call = name === SHELL_COMMAND ? inlineCode(`!${usage}`) : `/${name}${usage ? ` ${inlineCode(usage)}` : ""}`;
      return `- ${call}: ${summary}`;
    });
    return lines.join("\n");
  }
}
