// An agent's own MCP servers, as tools of the agent loop. Loaded only for an agent that has some.
import type { JSONSchema7 } from "@ai-sdk/provider";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import type { CallToolResult, Tool as McpTool } from "@modelcontextprotocol/sdk/types.js";
import { digest } from "../../core/ids.ts";
import { type Launch, type McpServer, RuntimeFailure } from "../../core/runtime.ts";
import { VERSION } from "../../core/version.ts";
import type { RuntimeServices } from "../adapter.ts";
import type { Child } from "../process/supervisor.ts";
import type { Tool } from "./tools/tool.ts";

const START_TIMEOUT_MS = 30_000;
/** The gateway's own limit on a tool's time comes first. */
const CALL_TIMEOUT_MS = 86_400_000;
const MAX_TOOLS_PER_SERVER = 500;
/** What model APIs take as a tool's name. */
const MAX_NAME_CHARS = 64;

function nameFor(server: string, tool: string): string {
  const name = `mcp__${server}__${tool}`;
  const plain = name.replace(/[^\w-]/g, "_");
  if (plain === name && name.length <= MAX_NAME_CHARS) return name;
  return `${plain.slice(0, MAX_NAME_CHARS - 7)}_${digest(name).replace(/\W/g, "").slice(0, 6)}`;
}

function textOf({ content, structuredContent }: CallToolResult): string {
  const pieces = content.map((block) => {
    if (block.type === "text") return block.text;
    return block.type === "resource" && "text" in block.resource ? block.resource.text : `[${block.type}]`;
  });
  return pieces.join("\n") || (JSON.stringify(structuredContent) ?? "");
}

function toTool(client: Client, server: string, { name, description, inputSchema }: McpTool): Tool {
  return {
    offer: { type: "function", name: nameFor(server, name), description, inputSchema: inputSchema as JSONSchema7 },
    prepare: (input) => ({
      action: { kind: "other", input },
      async run({ signal }) {
        const request = { name, arguments: { ...input } };
        const result = await client.callTool(request, undefined, { signal, timeout: CALL_TIMEOUT_MS });
        return { text: textOf(result as CallToolResult), failed: result.isError === true };
      },
    }),
  };
}

export class McpClients {
  tools: Tool[] = [];
  /** False once a server has gone, so that the next turn starts them afresh. */
  alive = true;
  readonly #services: RuntimeServices;
  readonly #launch: Launch;
  readonly #clients: Client[] = [];
  readonly #children: Child[] = [];

  constructor(services: RuntimeServices, launch: Launch) {
    this.#services = services;
    this.#launch = launch;
  }

  get pid(): number | undefined {
    return this.#children[0]?.process.pid;
  }

  /** Rejects with a `RuntimeFailure`, leaving no process behind. */
  async connect(): Promise<void> {
    const servers = Object.entries(this.#launch.mcpServers);
    const results = await Promise.allSettled(servers.map(([name, server]) => this.#connectTo(name, server)));
    for (const [index, result] of results.entries()) {
      if (result.status === "fulfilled") {
        this.tools.push(...result.value);
        continue;
      }
      await this.close();
      const message = `The MCP server "${servers[index]?.[0]}" did not start: check it in the agent's "mcpServers".`;
      throw new RuntimeFailure("rejected", message, { cause: result.reason });
    }
  }

  async close(): Promise<void> {
    await Promise.allSettled([
      ...this.#clients.map((client) => client.close()),
      ...this.#children.map((child) => child.stop()),
    ]);
  }

  async #connectTo(name: string, server: McpServer): Promise<Tool[]> {
    const client = new Client({ name: "trunkline", version: VERSION });
    client.onclose = () => {
      this.alive = false;
    };
    this.#clients.push(client);
    const options = { timeout: START_TIMEOUT_MS };
    await client.connect(await this.#transportTo(server), options);

    const tools: McpTool[] = [];
    let hasMore = client.getServerCapabilities()?.tools !== undefined;
    for (let cursor: string | undefined; hasMore && tools.length < MAX_TOOLS_PER_SERVER; ) {
      const page = await client.listTools({ cursor }, options);
      tools.push(...page.tools);
      cursor = page.nextCursor;
      hasMore = cursor !== undefined && page.tools.length > 0;
    }
    return tools.map((tool) => toTool(client, name, tool));
  }

  async #transportTo(server: McpServer) {
    if ("url" in server) {
      return new StreamableHTTPClientTransport(new URL(server.url), { requestInit: { headers: server.headers } });
    }
    const { workspace, env } = this.#launch;
    const child = await this.#services.supervisor.spawn({ ...server, cwd: workspace, env: { ...env, ...server.env } });
    this.#children.push(child);
    child.process.stderr.resume();
    // The SDK's client transport spawns by itself. This one frames the same lines over any two streams.
    const transport = new StdioServerTransport(child.process.stdout, child.process.stdin);
    void child.exited.then(() => transport.close());
    return transport;
  }
}
