/** What a tool call does, in terms that every runtime shares. Paths are absolute, or relative to the workspace. */
export type ToolAction =
  /** Shows the contents of these files. */
  | { kind: "read"; paths: string[] }
  /** Lists names below these paths, or searches their contents while the adapter keeps `SECRET_GLOBS` out. */
  | { kind: "search"; paths: string[] }
  /** `preview` is the new text or the diff, for the approval card. */
  | { kind: "write"; paths: string[]; preview?: string }
  /** `cwd` is where it runs, when that may not be the workspace itself. */
  | { kind: "shell"; command: string; cwd?: string }
  | { kind: "fetch"; url: string }
  | { kind: "web-search"; query: string }
  /** One of the gateway's own tools, which checks the sender's rights itself. */
  | { kind: "gateway" }
  /** Touches only the runtime's own state: a to-do list, or a subagent whose calls are gated in turn. */
  | { kind: "internal" }
  | { kind: "other"; input: unknown };

/** `name` is the runtime's own name for the tool. */
export type ToolCall = { id: string; name: string } & ToolAction;

/** A refusal's `reason` is passed on to the model. */
export type Verdict = { allowed: true } | { allowed: false; reason: string };

/** The whole of what a call asks for, never shortened: people approve what this shows. */
export function describeCall(call: ToolCall): string {
  switch (call.kind) {
    case "read":
    case "search":
    case "write":
      return call.paths.join("\n");
    case "shell":
      return call.command;
    case "fetch":
      return call.url;
    case "web-search":
      return call.query;
    case "other":
      return JSON.stringify(call.input) ?? "";
    case "gateway":
    case "internal":
      return "";
  }
}
