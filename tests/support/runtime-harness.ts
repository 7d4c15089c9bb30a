// Everything that one test needs to drive a Runtime: scratch folders, a supervisor and the gateway's tools.
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { pino } from "pino";
import { expect, onTestFinished } from "vitest";
import { newSecret } from "../../src/core/ids.ts";
import type { Connection, Launch, RunEvent, RunRequest } from "../../src/core/runtime.ts";
import type { RuntimeModule } from "../../src/runtimes/adapter.ts";
import { processSchema, Supervisor } from "../../src/runtimes/process/supervisor.ts";
import { Store } from "../../src/store/store.ts";

export interface Subject {
  createRuntime: RuntimeModule["createRuntime"];
  /** What points the runtime at the scripted model. Its `env` is added to `PATH` and a scratch `HOME`. */
  launch(folders: { home: string; workspace: string }): Partial<Launch>;
}

/** Indented, so that nested arrays cannot close the directive. */
export const call = (tool: string, input: object) => `CALL[[${tool} ${JSON.stringify(input, null, 1)}]]`;
export const refuse = async () => ({ allowed: false, reason: "Refused." });

/** Gateway tools with one tool, `shout`, served over MCP until the test ends. */
export async function startTools() {
  const inputSchema = { type: "object", properties: { text: { type: "string" } }, required: ["text"] };
  const token = newSecret();
  const list = () => [{ name: "shout", description: "Repeats the text in capitals.", inputSchema }];
  const call = async (_name, input) => ({ text: input.text.toUpperCase() });

  const http = createServer(async (request, response) => {
    if (request.headers.authorization !== `Bearer ${token}`) return void response.writeHead(401).end();
    if (request.method !== "POST") return void response.writeHead(405).end();
    const server = new Server({ name: "tools", version: "1" }, { capabilities: { tools: {} } });
    server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: list() }));
    server.setRequestHandler(CallToolRequestSchema, async ({ params }) => ({
      content: [{ type: "text", ...(await call(params.name, params.arguments)) }],
    }));
    const transport = new StreamableHTTPServerTransport({ enableJsonResponse: true });
    await server.connect(transport);
    await transport.handleRequest(request, response);
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void http.close().closeAllConnections());
  return { url: `http://127.0.0.1:${http.address().port}/mcp`, token, list, call };
}

/** Call it inside a test: all that it makes is removed when the test ends. */
export async function setUpRuntime(subject: Subject) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "trunkline-runtime-")));
  const [home, workspace, scratchFolder] = ["home", "workspace", "scratch"].map((name) => join(root, name));
  for (const folder of [home, workspace, scratchFolder]) mkdirSync(folder);

  const store = new Store(":memory:");
  store.migrate([processSchema]);
  const supervisor = new Supervisor(store);
  const runtime = subject.createRuntime({ supervisor, scratchFolder, log: pino({ level: "silent" }) });
  const tools = await startTools();
  const connections: Connection[] = [];
  onTestFinished(async () => {
    await Promise.all(connections.map((connection) => connection.close()));
    await supervisor.stopAll();
    store.close();
    rmSync(root, { recursive: true, force: true });
  });

  async function open(changes: Partial<Launch> = {}, resumeToken?: string) {
    const own = subject.launch({ home, workspace });
    const env = { PATH: process.env.PATH, HOME: home, ...own.env, ...changes.env };
    const defaults = { workspace, args: [], systemPrompt: "Be brief.", mcpServers: {}, maxSteps: 20 };
    const connection = await runtime.open({ ...defaults, ...own, ...changes, env }, tools, resumeToken);
    connections.push(connection);
    return connection;
  }
  return { root, home, workspace, scratchFolder, store, runtime, tools, open };
}

/** Starts a turn whose gate allows everything, unless `changes` has its own. `done` gives the outcome. */
export function startTurn(connection: Connection, prompt: string, changes: Partial<RunRequest> = {}) {
  const controller = new AbortController();
  const events: RunEvent[] = [];
  const gated = [];
  const request: RunRequest = {
    prompt,
    context: "",
    missed: [],
    images: [],
    signal: controller.signal,
    ask: async () => undefined,
    ...changes,
    gate: async (call) => {
      gated.push(call);
      return changes.gate?.(call) ?? { allowed: true };
    },
  };

  async function collect() {
    for await (const event of connection.run(request)) events.push(event);
    const ofType = (...types: string[]) => events.filter((event) => types.includes(event.type));
    const end = events.at(-1);
    expect(ofType("finished", "cancelled", "failed"), "one end event, and it comes last").toEqual([end]);
    const pieces = ofType("text").map((event) => event.text);
    return { events, gated, end, ofType, text: pieces.join("") };
  }
  return { events, gated, cancel: () => controller.abort(), done: collect() };
}

export function runTurn(connection: Connection, prompt: string, changes: Partial<RunRequest> = {}) {
  return startTurn(connection, prompt, changes).done;
}
