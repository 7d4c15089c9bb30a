// Lends a session to a terminal. Until the terminal's processes are gone, none of the session's turns starts.
import { UserError } from "../../core/errors.ts";
import type { Principal } from "../../core/principal.ts";
import type { TerminalCommand } from "../../core/runtime.ts";
import type { Session, Turn } from "../../core/turn.ts";
import { findProcess } from "../../runtimes/process/table.ts";
import type { Schema } from "../../store/store.ts";
import type { Pipeline } from "../index.ts";
import { keyOf, recipeFor } from "../run/recipes.ts";
import { targetOf } from "../target.ts";

export const holdSchema: Schema = {
  name: "terminal holds",
  steps: [
    "CREATE TABLE terminal_holds (sessionId TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE, hold TEXT NOT NULL) STRICT",
  ],
};

const WATCH_MS = 1000;
const HELD_NOTICE = "This conversation is open in a terminal. Your messages wait, and are answered when it closes.";

interface Hold extends Pick<Turn, "sessionId" | "agent" | "runtime" | "model"> {
  key: string;
  token: string;
  author: string;
  /** How many messages the CLI's session had before the terminal opened it. */
  known: number;
  /** The `attach` command and its CLI, either of which can outlive the other. */
  processes: { pid: number; started: string }[];
}

function identify(pid: number): Hold["processes"] {
  const started = findProcess(pid)?.started;
  return started ? [{ pid, started }] : [];
}

export class TerminalHolds {
  readonly #parts: Pipeline;
  readonly #bySession = new Map<string, Hold>();
  readonly #ending = new Map<string, Promise<number>>();
  #watcher: NodeJS.Timeout | undefined;

  /** Takes up the last gateway's holds, before any turn can start. */
  constructor(parts: Pipeline) {
    this.#parts = parts;
    for (const { hold } of parts.store.all<{ hold: string }>("SELECT hold FROM terminal_holds")) {
      this.#watch(JSON.parse(hold));
    }
  }

  async begin(session: Session, by: Principal, pid: number): Promise<TerminalCommand & { cwd: string }> {
    const { config, sessions, executor, pool } = this.#parts;
    const target = { ...targetOf(config.current, session, by), sessionId: session.id };
    const recipe = await recipeFor(this.#parts, target);
    const { launch, runtime } = recipe;
    const refuse = (why: string) => new UserError("conflict", why);
    if (launch.onWorker) throw refuse(`"${target.agent}" runs on workers, which keep its sessions.`);
    if (launch.sandbox) throw refuse(`"${target.agent}" runs in a sandbox, whose sessions no terminal may load.`);
    if (!runtime.terminal) throw refuse(`${target.runtime} cannot be opened in a terminal. Use \`trunkline chat\`.`);
    if (executor.queue.isHeld(session.id)) throw refuse("This conversation is already open in a terminal.");
    if (executor.liveIn(session.id)) throw refuse("A turn is running. Wait for it, or send /cancel.");
    const key = keyOf(recipe);
    const token = sessions.runtimeSession(session.id, key)?.resumeToken;
    if (!token) throw refuse(`${target.runtime} has nothing of this conversation yet. Send it a message first.`);
    const processes = identify(pid);
    if (processes.length === 0) throw refuse("The terminal must be on the gateway's machine.");

    executor.queue.hold(session.id);
    try {
      await pool.drop(session.id);
      const command = runtime.terminal.command(launch, token);
      const known = (await runtime.terminal.read(launch, token)).length;
      this.#save({ ...target, key, token, author: by.id, known, processes });
      return { ...command, cwd: launch.workspace };
    } catch (cause) {
      executor.queue.letGo(session.id);
      const message = `${target.runtime} could not open its copy of this conversation. Send it a message, and try again.`;
      throw new UserError("unavailable", message, { cause });
    }
  }

  addProcess(sessionId: string, pid: number): void {
    const hold = this.#bySession.get(sessionId);
    if (!hold) throw new UserError("not_found", "This conversation is not open in a terminal.");
    this.#save({ ...hold, processes: [...hold.processes, ...identify(pid)] });
  }

  /** Gives the number of messages that joined the transcript. A `pid` that holds nothing ends nothing. */
  async end(sessionId: string, pid: number): Promise<number> {
    const hold = this.#bySession.get(sessionId);
    return hold?.processes[0]?.pid === pid ? this.#end(hold) : 0;
  }

  /** Tells the sender of the first message that has to wait. Later ones are given their place in line. */
  announce({ sessionId, origin }: Turn): void {
    const { executor, outbox } = this.#parts;
    if (!origin.address || origin.unattended || !executor.queue.isHeld(sessionId)) return;
    if (executor.queue.waitingIn(sessionId).length > 0) return;
    outbox.add(origin.address, { type: "text", markdown: HELD_NOTICE, replyTo: origin.messageId, quiet: true });
  }

  async stop(): Promise<void> {
    clearInterval(this.#watcher);
    await Promise.allSettled(this.#ending.values());
  }

  #save(hold: Hold): void {
    this.#parts.store.run("INSERT OR REPLACE INTO terminal_holds VALUES (?, ?)", hold.sessionId, JSON.stringify(hold));
    this.#watch(hold);
  }

  #watch(hold: Hold): void {
    this.#bySession.set(hold.sessionId, hold);
    this.#parts.executor.queue.hold(hold.sessionId);
    this.#watcher ??= setInterval(() => this.#endAbandoned(), WATCH_MS).unref();
  }

  #endAbandoned(): void {
    for (const hold of this.#bySession.values()) {
      if (hold.processes.some(({ pid, started }) => findProcess(pid)?.started === started)) continue;
      this.#end(hold).catch((error) => this.#parts.log.error({ err: error }, "A terminal's hold did not end"));
    }
  }

  #end(hold: Hold): Promise<number> {
    const { sessionId } = hold;
    const ending = this.#ending.get(sessionId) ?? this.#takeBack(hold).finally(() => this.#ending.delete(sessionId));
    this.#ending.set(sessionId, ending);
    return ending;
  }

  async #takeBack(hold: Hold): Promise<number> {
    const { store, sessions, transcript, executor } = this.#parts;
    const { sessionId, key } = hold;
    const said = await this.#saidInTerminal(hold);
    store.transaction(() => {
      // A job's old run may have been deleted meanwhile, and its hold with it.
      const session = sessions.get(sessionId);
      if (!session) return;
      const saved = sessions.runtimeSession(sessionId, key);
      const before = transcript.last(sessionId)?.id ?? 0;
      const ids = said.map(({ role, text }) => {
        const author = { user: hold.author, assistant: hold.agent, notice: hold.agent }[role];
        return transcript.add(session, { role, text: this.#parts.redactor.hide(text), author });
      });
      if (said[0]) sessions.touch(sessionId, said[0].text);
      // A CLI that had missed something is still told of it.
      if (saved && saved.seenThrough >= before) {
        sessions.saveRuntimeSession(sessionId, { ...saved, seenThrough: ids.at(-1) ?? before });
      }
      store.run("DELETE FROM terminal_holds WHERE sessionId = ?", sessionId);
    });
    this.#bySession.delete(sessionId);
    executor.queue.letGo(sessionId);
    return said.length;
  }

  /** A session that cannot be read must not hold the chat for ever. */
  async #saidInTerminal(hold: Hold) {
    try {
      const { runtime, launch } = await recipeFor(this.#parts, hold);
      return (await runtime.terminal?.read(launch, hold.token))?.slice(hold.known) ?? [];
    } catch (error) {
      this.#parts.log.error({ err: error, session: hold.sessionId }, "Could not read what was said in a terminal");
      return [{ role: "notice" as const, text: "What was said in the terminal could not be read." }];
    }
  }
}
