// An MCP server on stdio whose one tool gives $LABEL and its process id.
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";

const server = new McpServer({ name: "probe", version: "1" });
server.registerTool("whoami", {}, () => ({ content: [{ type: "text", text: `${process.env.LABEL} ${process.pid}` }] }));
await server.connect(new StdioServerTransport());
