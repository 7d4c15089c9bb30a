import {
  type Content,
  joined,
  type Line,
  MODEL_LINE,
  type Schema,
  type ScriptedCall,
  sendEvent,
  sendJson,
  TOKENS,
  toolLine,
  uniqueId,
  userLines,
  type Wire,
} from "../wire.ts";

interface Item {
  type?: string;
  role?: string;
  content?: Content;
  output?: Content;
}

interface Tool {
  type: string;
  name?: string;
  parameters?: Schema;
  /** The members of a namespace, which is how Codex groups the tools of an MCP server. */
  tools?: Tool[];
}

interface Body {
  model: string;
  stream?: boolean;
  input: string | Item[];
  tools?: Tool[];
}

const USAGE = {
  input_tokens: TOKENS.input,
  input_tokens_details: { cached_tokens: 0 },
  output_tokens: TOKENS.output,
  output_tokens_details: { reasoning_tokens: 0 },
  total_tokens: TOKENS.total,
};

function linesOf(item: Item): Line[] {
  if (item.role === "assistant" || item.type === "function_call") return [MODEL_LINE];
  if (item.type === "function_call_output") return [toolLine(item.output)];
  return item.role === "user" ? userLines(item.content) : [];
}

function flatten(tools: Tool[] = [], namespace?: string): { name: string; schema?: Schema; namespace?: string }[] {
  return tools.flatMap((tool) => {
    if (tool.type === "namespace") return flatten(tool.tools, tool.name);
    return tool.name ? [{ name: tool.name, schema: tool.parameters, namespace }] : [];
  });
}

function callItem(id: string, { name, input }: ScriptedCall, body: Body) {
  const namespace = flatten(body.tools).find((tool) => tool.name === name)?.namespace;
  const call = { call_id: uniqueId("call"), name, namespace, arguments: JSON.stringify(input) };
  return { id, type: "function_call", status: "completed", ...call };
}

const textPart = (text: string) => ({ type: "output_text", text, annotations: [] });

function messageItem(id: string, content: object[]) {
  return { id, type: "message", role: "assistant", status: "completed", content };
}

export const openaiResponses: Wire<Body> = {
  route: /\/responses$/,

  read: ({ input, tools }) => ({
    lines: typeof input === "string" ? userLines(input) : input.flatMap(linesOf),
    tools: flatten(tools),
  }),

  async write(reply, { body, response }) {
    const id = uniqueId("item");
    const envelope = {
      id: uniqueId("resp"),
      object: "response",
      created_at: Math.floor(Date.now() / 1000),
      model: body.model,
    };
    const completed = (item: object) => ({ ...envelope, status: "completed", output: [item], usage: USAGE });
    const call = reply.call && callItem(id, reply.call, body);
    if (!body.stream) return sendJson(response, completed(call ?? messageItem(id, [textPart(await joined(reply))])));

    const send = (type: string, fields: object) => sendEvent(response, { type, ...fields }, type);
    const position = { item_id: id, output_index: 0, content_index: 0 };
    send("response.created", { response: { ...envelope, status: "in_progress", output: [] } });
    send("response.output_item.added", { output_index: 0, item: call ?? messageItem(id, []) });
    if (!call) send("response.content_part.added", { ...position, part: textPart("") });
    let text = "";
    for await (const delta of reply.pieces) {
      text += delta;
      send("response.output_text.delta", { ...position, delta });
    }
    const item = call ?? messageItem(id, [textPart(text)]);
    send("response.output_item.done", { output_index: 0, item });
    send("response.completed", { response: completed(item) });
    response.end();
  },
};
