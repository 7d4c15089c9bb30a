// Each adapter against damaged output: lines of its CLI's own protocol in any order, with fields lost or replaced.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { setImmediate as tick } from "node:timers/promises";
import fc from "fast-check";
import { pino } from "pino";
import { afterAll, expect, it, vi } from "vitest";
import { refuse, startTurn } from "../../../tests/support/runtime-harness.ts";
import { RuntimeFailure } from "../../core/runtime.ts";
import { catalog } from "../catalog.ts";

const SECRET = "/home/me/sk-secret";
const text = (words) => ({ type: "text", text: words });
const rpc = (method, params, id?) => ({ jsonrpc: "2.0", id, method, params });
const codex = (method, params, id?) => rpc(method, { threadId: "t", ...params }, id);
const update = (sessionUpdate, fields) => rpc("session/update", { update: { sessionUpdate, ...fields } });
const bash = { tool_name: "Bash", tool_input: { command: "ls" }, tool_use_id: "1" };
const tokens = { totalTokens: 3, inputTokens: 2, cachedInputTokens: 0, outputTokens: 1 };
const piUsage = { input: 2, output: 1, cacheRead: 0, cacheWrite: 0, cost: { total: 1 } };
const piUse = JSON.stringify({ toolCallId: "1", toolName: "bash", input: { command: "ls" } });
const CODEX_RESULT = {
  data: [{ hooks: [{ source: "sessionFlags", server: "gate_of_trunkline" }] }],
  config: {},
  thread: { id: "t" },
  turn: { id: "u" },
};

/** `answer` takes a CLI through its start, and `lines` are what it then says in a turn. */
const PROTOCOLS = {
  claude: {
    answer: ({ request_id, type, uuid }) =>
      type === "user"
        ? { type: "command_lifecycle", command_uuid: uuid, state: "started" }
        : { type: "control_response", response: { request_id, response: { claude_code_version: "9" } } },
    lines: [
      { type: "stream_event", event: { type: "content_block_delta", delta: { type: "text_delta", text: "hi" } } },
      { type: "assistant", message: { id: "m", content: [text("hi")] } },
      { type: "assistant", error: "rate_limit", message: { id: "m", content: [text(SECRET)] } },
      { type: "user", message: { content: [{ type: "tool_result", tool_use_id: "1", content: "out" }] } },
      { type: "control_request", request_id: "r", request: { subtype: "hook_callback", input: bash } },
      { type: "control_request", request_id: "r", request: { subtype: "can_use_tool", input: {}, ...bash } },
      { type: "system", subtype: "api_retry", retry_delay_ms: 60_000, error_status: 429 },
      { type: "rate_limit_event", rate_limit_info: { status: "rejected", resetsAt: 1 } },
      { type: "result", is_error: true, num_turns: 1, errors: [SECRET], modelUsage: { model: tokens } },
      { type: "result", is_error: false, num_turns: 1, modelUsage: { model: tokens } },
    ],
  },
  codex: {
    answer: ({ id, method }) => method && id && { id, result: CODEX_RESULT },
    lines: [
      codex("turn/started", { turn: { id: "u" } }),
      codex("item/agentMessage/delta", { itemId: "i", delta: "hi" }),
      codex("item/completed", { item: { type: "mcpToolCall", id: "1", result: { content: [text("out")] } } }),
      codex("item/commandExecution/requestApproval", { itemId: "1" }, 1),
      codex("mcpServer/elicitation/request", { _meta: { codex_approval_kind: "mcp_tool_call" } }, 2),
      codex("item/tool/requestUserInput", { questions: [{ id: "q", question: "Go?", options: [] }] }, 3),
      codex("thread/tokenUsage/updated", { tokenUsage: { last: tokens, total: tokens } }),
      codex("error", { error: { message: SECRET, codexErrorInfo: "other" }, willRetry: true }),
      codex("turn/completed", { turn: { id: "u", status: "failed", error: { message: SECRET } } }),
    ],
  },
  pi: {
    answer: ({ id }) => ({ type: "response", id, data: { sessionId: "s" } }),
    lines: [
      { type: "message_update", assistantMessageEvent: { type: "text_delta", delta: "hi" } },
      {
        type: "message_end",
        message: { role: "assistant", stopReason: "error", errorMessage: SECRET, usage: piUsage },
      },
      { type: "extension_ui_request", id: "d", method: "input", title: "trunkline:gate", placeholder: piUse },
      { type: "tool_execution_end", toolCallId: "1", isError: false, result: { content: [text("out")] } },
      { type: "turn_end", message: { stopReason: "stop" }, toolResults: [] },
      { type: "auto_retry_start", delayMs: 60_000, errorMessage: `429: ${SECRET}` },
      { type: "agent_settled" },
    ],
  },
  gemini: {
    answer: ({ id, method }) =>
      /^(initialize|session\/new)$/.test(method) && {
        jsonrpc: "2.0",
        id,
        result: { protocolVersion: 1, sessionId: "s" },
      },
    lines: [
      update("agent_message_chunk", { content: text("hi") }),
      update("agent_thought_chunk", { content: text(`[Retry 1/10] ${SECRET} Retrying in 60s`) }),
      update("tool_call", { toolCallId: "1", kind: "execute", rawInput: { command: "ls" } }),
      update("tool_call_update", {
        toolCallId: "1",
        status: "failed",
        content: [{ type: "content", content: text("") }],
      }),
      rpc(
        "session/request_permission",
        {
          sessionId: "s",
          toolCall: { toolCallId: "1" },
          options: [{ kind: "allow_once", optionId: "allow", name: "" }],
        },
        "p",
      ),
      rpc("_trunkline/usage", tokens),
      { jsonrpc: "2.0", id: 2, error: { code: 429, message: SECRET } },
      { jsonrpc: "2.0", id: 2, result: { stopReason: "end_turn", usage: tokens } },
    ],
  },
};

const junk = fc.constantFrom(undefined, null, -1, "", "junk", true, [], [null], {});

function damaged(value) {
  if (typeof value !== "object") return fc.oneof({ weight: 20, arbitrary: fc.constant(value) }, junk);
  const fields = Object.fromEntries(Object.entries(value).map(([key, field]) => [key, damaged(field)]));
  const whole = Array.isArray(value) ? fc.tuple(...Object.values(fields)) : fc.record(fields);
  return fc.oneof({ weight: 20, arbitrary: whole }, junk);
}

function fakeCli(answer) {
  const [stdout, stderr] = [new PassThrough(), new PassThrough()];
  const heard: string[] = [];
  const say = (message) => stdout.writable && stdout.write(`${JSON.stringify(message)}\n`);
  function write(line: string) {
    heard.push(line);
    const reply = answer(JSON.parse(line));
    if (reply) queueMicrotask(() => say(reply));
  }
  const process = { stdin: { write }, stdout, stderr, exitCode: null, signalCode: null };
  let exit: (code: number) => void;
  const exited = new Promise((resolve) => (exit = resolve));
  async function stop() {
    process.exitCode = 1;
    stdout.end();
    stderr.end();
    exit(1);
  }
  return { process, exited, stop, say, heard };
}

const scratchFolder = mkdtempSync(join(tmpdir(), "trunkline-streams-"));
afterAll(() => rmSync(scratchFolder, { recursive: true }));
const launch = { workspace: scratchFolder, args: [], env: {}, systemPrompt: "", mcpServers: {}, maxSteps: 5 };
// The ACP library prints a line for each answer to no request.
vi.spyOn(console, "error").mockImplementation(() => {});
const log = pino({ level: "silent" });

it.each(Object.entries(PROTOCOLS))("%s: a turn ends once, and allows and leaks nothing", async (name, protocol) => {
  const { createRuntime } = await catalog[name].load();
  const seen = new Set<string>();
  async function check(lines) {
    const cli = fakeCli(protocol.answer);
    const runtime = createRuntime({ supervisor: { spawn: async () => cli }, scratchFolder, log });
    const connection = await runtime.open(launch, { url: "", token: "", list: () => [] });
    const turn = startTurn(connection, "hello", { gate: refuse });
    for (const line of lines) {
      await tick();
      cli.say(line);
    }
    await tick();
    await cli.stop();

    const { events, end, ofType } = await turn.done;
    for (const event of events) seen.add(event.failure?.kind ?? event.type);
    expect(cli.heard.join()).not.toMatch(/"(selected|accept)"|(Decision|behavior)":"allow"|allowed\\":true/);
    expect(ofType("tool-started")).toEqual([]);
    for (const { usage } of ofType("usage")) expect(usage.inputTokens + usage.outputTokens).toBeGreaterThan(0);
    if (end.type !== "failed") return;
    expect(end.failure).toBeInstanceOf(RuntimeFailure);
    expect(end.failure.message).not.toContain(SECRET);
  }
  const streams = fc.array(fc.oneof(...protocol.lines.map(damaged)), { minLength: 1, maxLength: 8 });
  await fc.assert(fc.asyncProperty(streams, check), { seed: 3, numRuns: 40 });
  // The damage leaves enough whole to reach the adapter's own code.
  expect([...seen]).toEqual(expect.arrayContaining(["text", "usage", "crash"]));
});
