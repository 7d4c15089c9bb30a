import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { flag, session } from "./session.mjs";
import { emit, request } from "./wire.mjs";

const mcpConfig = flag("--mcp-config");
export const mcpServers = mcpConfig ? JSON.parse(readFileSync(mcpConfig, "utf8")).mcpServers : {};

const builtIn = {
  async Bash({ command }, signal) {
    const child = spawn("bash", ["-c", command], { stdio: ["ignore", "pipe", "pipe"], signal });
    let output = "";
    for (const stream of [child.stdout, child.stderr]) stream.on("data", (text) => (output += text));
    const [code] = await once(child, "close");
    if (code !== 0) throw new Error(`Exit code ${code}\n${output}`.trim());
    return output.trim() || "(Bash completed with no output)";
  },

  Read: ({ file_path }) => readFileSync(file_path, "utf8"),

  Write({ file_path, content }) {
    mkdirSync(dirname(file_path), { recursive: true });
    writeFileSync(file_path, content);
    return `File created successfully at: ${file_path}`;
  },

  async AskUserQuestion(input, signal, id) {
    const body = { subtype: "can_use_tool", tool_name: "AskUserQuestion", input, tool_use_id: id };
    const { response } = await request(body, signal);
    if (response.behavior !== "allow") throw new Error(response.message);
    const answers = Object.entries(response.updatedInput.answers).map(([text, answer]) => `"${text}"="${answer}"`);
    return `The user answered: ${answers.join(", ")}.`;
  },
};

/** Connects to an MCP server, and gives a function that calls its methods. */
async function connect({ url, headers: given }, signal) {
  const headers = {
    ...given,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
  };
  async function post(message) {
    const body = JSON.stringify({ jsonrpc: "2.0", ...message });
    const response = await fetch(url, { method: "POST", headers, body, signal });
    if (!response.ok) throw new Error(`The MCP server answered ${response.status}`);
    if (response.headers.has("mcp-session-id")) headers["mcp-session-id"] = response.headers.get("mcp-session-id");
    return response.text();
  }
  async function call(method, params) {
    const text = await post({ id: randomUUID(), method, params });
    const { result, error } = JSON.parse(/^data: (\{.*)$/m.exec(text)?.[1] ?? text);
    if (error) throw new Error(error.message);
    return result;
  }
  const clientInfo = { name: "scripted-claude", version: "1" };
  await call("initialize", { protocolVersion: "2025-06-18", capabilities: {}, clientInfo });
  await post({ method: "notifications/initialized" });
  return call;
}

export async function findTool(suffix, signal) {
  if (builtIn[suffix]) return { name: suffix, run: builtIn[suffix] };
  for (const [server, config] of Object.entries(mcpServers)) {
    const call = await connect(config, signal).catch(() => undefined);
    const { tools = [] } = (await call?.("tools/list", {})) ?? {};
    const tool = tools.find(({ name }) => `mcp__${server}__${name}`.endsWith(suffix));
    if (!tool) continue;
    const run = async (input) => {
      const { content, isError } = await call("tools/call", { name: tool.name, arguments: input });
      const text = content.map((block) => block.text).join("\n");
      if (isError) throw new Error(text);
      return text;
    };
    return { name: `mcp__${server}__${tool.name}`, run };
  }
}

async function passHook(call, signal) {
  if (!session.hookId) return;
  const input = { hook_event_name: "PreToolUse", cwd: process.cwd(), ...call };
  const { response } = await request({ subtype: "hook_callback", callback_id: session.hookId, input }, signal);
  // As in the real one, only a denial stops the call: an error lets it through.
  const { permissionDecision, permissionDecisionReason } = response?.hookSpecificOutput ?? {};
  if (permissionDecision === "deny") throw new Error(permissionDecisionReason);
}

/** Announces the call, asks the hook, runs the tool and reports its result, which it also returns. */
export async function useTool({ name, run }, input, signal) {
  const id = `toolu_${randomUUID()}`;
  const message = { id: randomUUID(), content: [{ type: "tool_use", id, name, input }] };
  emit({ type: "assistant", message, parent_tool_use_id: null });
  const result = { type: "tool_result", tool_use_id: id, is_error: false };
  try {
    await passHook({ tool_name: name, tool_input: input, tool_use_id: id }, signal);
    result.content = await run(input, signal, id);
  } catch (error) {
    signal.throwIfAborted();
    Object.assign(result, { content: error.message, is_error: true });
  }
  emit({ type: "user", message: { role: "user", content: [result] }, parent_tool_use_id: null });
  session.remember(result.content);
  return result.content;
}
