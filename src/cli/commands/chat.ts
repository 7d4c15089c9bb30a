import { messageOf, UserError } from "../../core/errors.ts";
import { clip, oneLine } from "../../core/text.ts";
import { runningClient } from "../client.ts";
import { type Connection, withGateway } from "../connect.ts";
import { Keyboard } from "../keyboard.ts";
import { note, print, write } from "../output.ts";
import { type Outcome, openSession, runTurn, type SessionOptions, sessionPath } from "../turn.ts";

const LEAVE = /^\/(exit|quit)$/i;
/** These are about the running turn, so they cannot wait for its end. */
const URGENT = /^\/(cancel|status|steer)\b/i;
const MAX_TOOL_LINE_CHARS = 160;

/** Shows a turn as it happens. */
async function showTurn(connection: Connection, keyboard: Keyboard, session: string, query: string): Promise<Outcome> {
  let streamed = "";
  let isMidLine = false;
  const endLine = () => {
    if (isMidLine) write("\n");
    isMidLine = false;
  };
  const outcome = await runTurn(connection, {
    session,
    query,
    keyboard: process.stdin.isTTY && process.stderr.isTTY ? () => keyboard : undefined,
    watch(event) {
      if (event.type === "chunk") {
        write(event.text);
        streamed += event.text;
        isMidLine = !event.text.endsWith("\n");
        return;
      }
      endLine();
      if (event.type === "tool") note(clip(oneLine(`· ${event.tool} ${event.summary}`), MAX_TOOL_LINE_CHARS), "dim");
      if (event.type === "tool_result" && event.failed) {
        note(`  failed: ${clip(oneLine(event.output), MAX_TOOL_LINE_CHARS)}`, "dim");
      }
      if (event.type === "reset") note(`Trying again: ${event.reason}`, "dim");
    },
  });
  if (outcome.response && !oneLine(streamed).includes(oneLine(outcome.response))) print(outcome.response);
  if (outcome.error) note(outcome.error, "red");
  for (const line of outcome.notes ?? []) note(line, "dim");
  return outcome;
}

async function converse(connection: Connection, keyboard: Keyboard, first: string): Promise<void> {
  let session = first;
  keyboard.intercept = (query) => {
    if (!process.stdin.isTTY || !URGENT.test(query)) return false;
    connection.client.post<Outcome>(`${sessionPath(session)}/execute`, { query }).then(
      ({ response = "" }) => note(response),
      (error) => note(messageOf(error), "red"),
    );
    return true;
  };
  while (true) {
    const query = keyboard.typedAhead.shift() ?? (await keyboard.read("> "));
    if (query === undefined || LEAVE.test(query.trim())) return;
    if (!query.trim()) continue;
    let succeeded = false;
    try {
      // While the person was typing, the gateway may have stopped, or come back on another port.
      if (!connection.brief) connection.client = runningClient();
      const outcome = await showTurn(connection, keyboard, session, query);
      session = outcome.switch_to ?? session;
      succeeded = outcome.state === "done";
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      note(error.message, "red");
    }
    if (process.stdin.isTTY) note("");
    else if (!succeeded) process.exitCode = 1;
  }
}

export function chat(session: string, options: SessionOptions): Promise<void> {
  return withGateway(async (connection) => {
    const { agent, runtime, mode } = await openSession(connection.client, session, options);
    note(`${agent} on ${runtime}, mode ${mode}, session ${session}`, "bold");
    note("/help lists commands. Ctrl-C cancels a turn, and Ctrl-D leaves.", "dim");
    const keyboard = new Keyboard();
    await converse(connection, keyboard, session).finally(() => keyboard.close());
  });
}
