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
  content: Content;
}

interface Body {
  model: string;
  stream?: boolean;
  messages: Message[];
  tools?: { function?: { name: string; parameters?: Schema } }[];
}

const USAGE = { prompt_tokens: TOKENS.input, completion_tokens: TOKENS.output, total_tokens: TOKENS.total };

function linesOf({ role, content }: Message): Line[] {
  if (role === "assistant") return [MODEL_LINE];
  if (role === "tool") return [toolLine(content)];
  return role === "user" ? userLines(content) : [];
}

export const openaiChat: Wire<Body> = {
  route: /\/chat\/completions$/,

  read: (body) => ({
    lines: body.messages.flatMap(linesOf),
    tools: (body.tools ?? [])
      .flatMap((tool) => tool.function ?? [])
      .map(({ name, parameters }) => ({ name, schema: parameters })),
  }),

  async write(reply, { body, response }) {
    const envelope = { id: uniqueId("chatcmpl"), created: Math.floor(Date.now() / 1000), model: body.model };
    const called = reply.call && { name: reply.call.name, arguments: JSON.stringify(reply.call.input) };
    const toolCalls = called && [{ index: 0, id: uniqueId("call"), type: "function", function: called }];
    const reason = called ? "tool_calls" : "stop";
    if (!body.stream) {
      const message = {
        role: "assistant",
        content: called ? null : await joined(reply),
        tool_calls: toolCalls,
      };
      const choices = [{ index: 0, message, finish_reason: reason }];
      return sendJson(response, { ...envelope, object: "chat.completion", choices, usage: USAGE });
    }

    const chunk = (delta: object, finishReason: string | null = null) => ({
      ...envelope,
      object: "chat.completion.chunk",
      choices: [{ index: 0, delta, finish_reason: finishReason }],
    });
    if (toolCalls) sendEvent(response, chunk({ role: "assistant", tool_calls: toolCalls }));
    for await (const content of reply.pieces) sendEvent(response, chunk({ role: "assistant", content }));
    sendEvent(response, { ...chunk({}, reason), usage: USAGE });
    sendEvent(response, "[DONE]");
    response.end();
  },
};
