// The model and the CLI with no gateway in front. The floor is built on these too.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { complete } from "./http.ts";
import type { Talker } from "./subject.ts";

export const QUIET_CLAUDE = { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1" };
const STREAM_ARGS = ["--print", "--input-format=stream-json", "--output-format=stream-json", "--verbose"];
/** As long as Trunkline waits before it replaces a spare. */
const RESTOCK_DELAY_MS = 100;

export function claudeAccount(modelUrl: string): Record<string, string> {
  return { ...QUIET_CLAUDE, ANTHROPIC_BASE_URL: modelUrl, ANTHROPIC_API_KEY: "dummy-key" };
}

/** One request a turn, with no history and no tools. */
export function bareModel(modelUrl: string): Talker {
  return { ask: (conversation, text) => complete(modelUrl, "stub-model", conversation, text), stop: async () => {} };
}

/** A new `claude --print` for each turn. */
export function oneShotClaude(env: NodeJS.ProcessEnv): Talker {
  return {
    async ask(_conversation, text) {
      const running = promisify(execFile)("claude", ["--print"], { env, cwd: env.HOME });
      running.child.stdin?.end(text);
      return (await running).stdout;
    },
    stop: async () => {},
  };
}

function startClaude(env: NodeJS.ProcessEnv) {
  const child = spawn("claude", STREAM_ARGS, { env, cwd: env.HOME, stdio: ["pipe", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const send = (message: object) => child.stdin.write(`${JSON.stringify(message)}\n`);
  send({ type: "control_request", request_id: "initialize", request: { subtype: "initialize" } });
  return {
    async ask(content: string): Promise<string> {
      send({ type: "user", message: { role: "user", content } });
      for (let line = await lines.next(); !line.done; line = await lines.next()) {
        const message = JSON.parse(line.value);
        if (message.type === "result") return message.result;
      }
      throw new Error("Claude Code exited before it answered.");
    },
    async stop(): Promise<void> {
      child.kill("SIGKILL");
      await exited;
    },
  };
}

/** One process a conversation and a spare, over stream-json, with no hook, MCP server or added prompt. */
export function drivenClaude(env: NodeJS.ProcessEnv): Talker {
  const byConversation = new Map<string, ReturnType<typeof startClaude>>();
  const spares = [startClaude(env)];
  let restock: NodeJS.Timeout | undefined;
  return {
    ask(conversation, text) {
      let claude = byConversation.get(conversation);
      if (!claude) {
        claude = spares.pop() ?? startClaude(env);
        byConversation.set(conversation, claude);
        clearTimeout(restock);
        restock = setTimeout(() => spares.push(startClaude(env)), RESTOCK_DELAY_MS);
      }
      return claude.ask(text);
    },
    async stop() {
      clearTimeout(restock);
      await Promise.all([...spares, ...byConversation.values()].map((claude) => claude.stop()));
    },
  };
}
