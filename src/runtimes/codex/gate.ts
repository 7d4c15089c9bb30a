// Codex's own approval requests miss image reads and whatever a rules file allows, and carry no reason back.
// A PreToolUse hook sees every call. The hook is a tool of an MCP server that lists none, so no model can call it.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { newSecret } from "../../core/ids.ts";
import type { McpServer } from "../../core/runtime.ts";
import type { Verdict } from "../../core/tool-call.ts";
import { PATIENCE_SECONDS } from "../driver/launch.ts";
import type { ToolUse } from "./protocol.ts";

export const GATE_SERVER_NAME = "gate_of_trunkline";

const FIELDS = ["tool_use_id", "tool_name", "tool_input", "cwd"].map((field) => `${field}="\${${field}}"`);
const HANDLER = [
  'type="mcp_tool"',
  `server="${GATE_SERVER_NAME}"`,
  'tool="decide"',
  `input={${FIELDS.join(",")}}`,
  `timeout=${PATIENCE_SECONDS}`,
  'onFailure="block"',
];
export const GATE_HOOK = `hooks.PreToolUse=[{hooks=[{${HANDLER.join(",")}}]}]`;

type Decide = (use: ToolUse) => Promise<Verdict>;

interface McpRequest {
  id?: number | string;
  method: string;
  params: { protocolVersion: string; arguments: ToolUse };
}

function hookOutput(verdict: Verdict): object {
  if (verdict.allowed) return {};
  // Never empty: Codex ignores a denial that gives no reason.
  const denial = { permissionDecision: "deny", permissionDecisionReason: `${verdict.reason} Nothing ran.` };
  return { hookSpecificOutput: { hookEventName: "PreToolUse", ...denial } };
}

async function answer({ method, params }: McpRequest, decide: Decide): Promise<object> {
  if (method === "initialize") {
    const serverInfo = { name: GATE_SERVER_NAME, version: "1" };
    return { result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } };
  }
  if (method === "tools/list") return { result: { tools: [] } };
  if (method !== "tools/call") return { error: { code: -32601, message: "Method not found" } };
  const text = JSON.stringify(hookOutput(await decide(params.arguments)));
  return { result: { content: [{ type: "text", text }] } };
}

/** Serves one Codex process's hook on loopback. It opens before the process, whose sandbox must know the port. */
export async function serveGate(decide: Decide): Promise<{ server: McpServer; port: number; close(): void }> {
  const authorization = `Bearer ${newSecret()}`;
  const server = createServer(async (request, response) => {
    if (request.headers.authorization !== authorization) return void response.writeHead(403).end();
    if (request.method !== "POST") return void response.writeHead(405).end();
    try {
      const message = (await json(request)) as McpRequest;
      if (message.id === undefined) return void response.writeHead(202).end();
      const body = JSON.stringify({ jsonrpc: "2.0", id: message.id, ...(await answer(message, decide)) });
      response.writeHead(200, { "content-type": "application/json" }).end(body);
    } catch {
      // Codex blocks the call.
      response.writeHead(400).end();
    }
  });
  // Closing an idle connection could cross with Codex's next use of it.
  server.keepAliveTimeout = 0;
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  return {
    server: { url: `http://127.0.0.1:${port}/`, headers: { Authorization: authorization } },
    port,
    close: () => server.close().closeAllConnections(),
  };
}
