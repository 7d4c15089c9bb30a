import {
  joined,
  type Line,
  MODEL_LINE,
  type Schema,
  sendEvent,
  sendJson,
  TOKENS,
  toolLine,
  userLines,
  type Wire,
} from "../wire.ts";

interface Message {
  role?: string;
  parts: { text?: string; functionResponse?: { response: unknown } }[];
}

interface Body {
  contents?: Message[];
  tools?: { functionDeclarations?: { name: string; parameters?: Schema; parametersJsonSchema?: Schema }[] }[];
  generationConfig?: { responseJsonSchema?: Schema };
}

const USAGE = {
  promptTokenCount: TOKENS.input,
  candidatesTokenCount: TOKENS.output,
  totalTokenCount: TOKENS.total,
};

function linesOf({ role, parts }: Message): Line[] {
  if (role === "model") return [MODEL_LINE];
  return parts.flatMap((part) =>
    part.functionResponse ? toolLine(JSON.stringify(part.functionResponse.response)) : userLines([part]),
  );
}

/** Some value that fits a schema. Gemini CLI repeats its routing requests until one comes back. */
function exampleOf(schema: Schema): unknown {
  if (schema.enum) return schema.enum[0];
  switch (schema.type?.toLowerCase()) {
    case "object":
      return Object.fromEntries(
        Object.entries(schema.properties ?? {}).map(([name, field]) => [name, exampleOf(field)]),
      );
    case "array":
      return [];
    case "string":
      return "stub";
    case "boolean":
      return false;
    default:
      return 1;
  }
}

function candidate(part: object, finishReason?: "STOP") {
  return {
    candidates: [{ index: 0, content: { role: "model", parts: [part] }, finishReason }],
    usageMetadata: USAGE,
  };
}

export const gemini: Wire<Body> = {
  route: /:(generateContent|streamGenerateContent|countTokens)$/,

  read: (body) => ({
    lines: (body.contents ?? []).flatMap(linesOf),
    tools: (body.tools ?? [])
      .flatMap((group) => group.functionDeclarations ?? [])
      .map((tool) => ({ name: tool.name, schema: tool.parametersJsonSchema ?? tool.parameters })),
  }),

  async write(reply, { path, body, response }) {
    if (path.endsWith(":countTokens")) return sendJson(response, { totalTokens: TOKENS.input });
    const call = reply.call && { functionCall: { name: reply.call.name, args: reply.call.input } };
    if (path.endsWith(":generateContent")) {
      const schema = body.generationConfig?.responseJsonSchema;
      const structured = schema && { text: JSON.stringify(exampleOf(schema)) };
      return sendJson(response, candidate(structured ?? call ?? { text: await joined(reply) }, "STOP"));
    }

    response.writeHead(200, { "content-type": "text/event-stream" });
    for await (const text of reply.pieces) {
      // Google's client finds an event with a pattern that a raw U+2028 breaks.
      response.write(`data: ${JSON.stringify(candidate({ text })).replaceAll("\u2028", "\\u2028")}\n\n`);
    }
    sendEvent(response, candidate(call ?? { text: "" }, "STOP"));
    response.end();
  },
};
