import {
  type Content,
  joined,
  type Line,
  MODEL_LINE,
  type Schema,
  sendEvent,
  sendJson,
  TOKENS,
  toolLine,
  uniqueId,
  userLines,
  type Wire,
} from "../wire.ts";

interface Message {
  role: string;
  content: string | { type: string; text?: string; content?: Content }[];
}

interface Body {
  model: string;
  stream?: boolean;
  messages: Message[];
  tools?: { name: string; input_schema?: Schema }[];
}

function linesOf({ role, content }: Message): Line[] {
  if (role === "assistant") return [MODEL_LINE];
  if (typeof content === "string") return userLines(content);
  return content.flatMap((block) => (block.type === "tool_result" ? toolLine(block.content) : userLines([block])));
}

export const anthropic: Wire<Body> = {
  route: /\/messages(\/count_tokens)?$/,

  read: (body) => ({
    lines: body.messages.flatMap(linesOf),
    tools: (body.tools ?? []).map((tool) => ({ name: tool.name, schema: tool.input_schema })),
  }),

  async write(reply, { path, body, response }) {
    if (path.endsWith("/count_tokens")) return sendJson(response, { input_tokens: TOKENS.input });
    const usage = { input_tokens: TOKENS.input, output_tokens: TOKENS.output };
    const envelope = { id: uniqueId("msg"), type: "message", role: "assistant", model: body.model, usage };
    const toolUse = reply.call && { type: "tool_use", id: uniqueId("toolu"), ...reply.call };
    const ending = { stop_reason: toolUse ? "tool_use" : "end_turn", stop_sequence: null };
    if (!body.stream) {
      const block = toolUse ?? { type: "text", text: await joined(reply) };
      return sendJson(response, { ...envelope, ...ending, content: [block] });
    }

    const send = (type: string, fields?: object) => sendEvent(response, { type, ...fields }, type);
    const sendDelta = (delta: object) => send("content_block_delta", { index: 0, delta });
    const emptyBlock = toolUse ? { ...toolUse, input: {} } : { type: "text", text: "" };
    send("message_start", { message: { ...envelope, content: [], stop_reason: null } });
    send("content_block_start", { index: 0, content_block: emptyBlock });
    if (toolUse) sendDelta({ type: "input_json_delta", partial_json: JSON.stringify(toolUse.input) });
    for await (const text of reply.pieces) sendDelta({ type: "text_delta", text });
    send("content_block_stop", { index: 0 });
    send("message_delta", { delta: ending, usage });
    send("message_stop");
    response.end();
  },
};
