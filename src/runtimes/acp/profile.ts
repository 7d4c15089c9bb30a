import type { ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { GatewayTools, Launch, RuntimeTraits, Terminal } from "../../core/runtime.ts";
import type { ToolAction } from "../../core/tool-call.ts";

export type ToolInput = Record<string, unknown>;

/** What one connection was opened with. */
export interface Setting {
  launch: Launch;
  tools: GatewayTools;
}

export interface Preparation extends Setting {
  /** Writes a private file that lasts as long as the process, and gives its path. */
  write(name: string, content: string | object): string;
  /** Writes the stable prompt to a folder that is the same for every session, so that the provider's cache hits. */
  writePrompt(name: string): string;
  /** Opens the port on which a hook of ours, inside the CLI, reaches the gate. */
  openHooks(): Promise<{ port: number; token: string }>;
}

export interface Start {
  args: string[];
  /** Laid over the launch's own. `undefined` removes a variable. */
  env?: Record<string, string | undefined>;
  /** Set where `args` or `env` already name the MCP servers. */
  hasMcpServers?: boolean;
  /** The model, where `args` or `env` already name it. */
  fixedModel?: string;
}

/** `input` replaces the model's own when the call is allowed. */
export interface Reading {
  name: string;
  action: ToolAction;
  input?: ToolInput;
}

/** A failed model call, which the CLI may go on to repeat. */
export interface Trouble {
  text: string;
  status?: number;
  retryInMs?: number;
}

export interface TerminalProfile {
  /** The title of a session that the gateway began, such as a spare process's. */
  ownTitle?: RegExp;
  /** Its own interface, on one session. */
  open(launch: Launch, sessionId: string): Start;
  /** An ACP process that takes no prompt. */
  serve(launch: Launch): Start;
  /** Where `session/load` would write to the session. */
  read?: Terminal["read"];
}

/** All that sets one ACP agent apart from the others. */
export interface Profile {
  title: string;
  command?: string;
  /** How to sign in, as the end of a sentence. */
  signIn: string;
  traits: RuntimeTraits;
  takesProvider?: boolean;
  /** Without a way to add to its system prompt, ours opens the first message. */
  takesSystemPrompt?: boolean;
  /** Whether a second prompt joins the running turn. On most agents it cancels it. */
  steers?: boolean;
  /** What the usage in a prompt's response covers, if not the turn. */
  usageCovers?: "session" | "last-call";
  /** Matches a piece of message text that the CLI wrote itself. One that starts `Error` fails the turn. */
  notice?: RegExp;
  terminal?: TerminalProfile;
  prepare(preparation: Preparation): Promise<Start> | Start;
  /** Present where a hook sees every call. */
  readHook?(name: string, input: ToolInput, setting: Setting): Promise<Reading>;
  /** For calls that the protocol's own fields describe too poorly. */
  readCall?(call: ToolCallUpdate, setting: Setting): Promise<Reading | undefined>;
  troubleInThought?(text: string): Trouble | undefined;
}
