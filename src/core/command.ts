import type { Button } from "./channel.ts";
import type { Principal } from "./principal.ts";
import type { Origin, Session, Turn } from "./turn.ts";

export interface CommandCall {
  /** What follows the command's name, trimmed. */
  args: string;
  sender: Principal;
  session: Session;
  origin: Origin;
}

export interface CommandReply {
  /** Markdown. If it is empty, nothing goes to the chat. */
  text: string;
  buttons?: Button[];
  /** The session that the caller continues in. */
  switchTo?: string;
}

interface CommandInfo {
  name: string;
  /** Its arguments, as /help shows them. */
  usage?: string;
  summary: string;
  ownerOnly?: boolean;
  /** Left out of /help and the menus. */
  hidden?: boolean;
}

/** A command that the gateway answers itself. It refuses by throwing a `UserError`. */
export interface ReplyCommand extends CommandInfo {
  /** By default a command runs at once, ahead of the session's queue. */
  waitsInQueue?(origin: Origin, args: string): boolean;
  /** Running it twice does no harm, so after a crash it runs again. */
  repeatable?: boolean;
  run(call: CommandCall, signal: AbortSignal, turn: Turn): string | CommandReply | Promise<string | CommandReply>;
}

/** A command that stands for a message to the agent. */
export interface PromptCommand extends CommandInfo {
  toPrompt(call: CommandCall): { text: string; origin?: Partial<Origin> };
}

export type Command = ReplyCommand | PromptCommand;

export interface CommandLookup {
  /** Undefined for plain text, which includes an unknown `/word`. */
  match(text: string, session: Session): { command: Command; args: string } | undefined;
}
