import type {
  LanguageModelV3FinishReason,
  LanguageModelV3ReasoningPart,
  LanguageModelV3StreamPart,
  LanguageModelV3ToolCall,
  LanguageModelV3Usage,
} from "@ai-sdk/provider";
import type { RunEvent, RuntimeFailure, Usage } from "../../core/runtime.ts";
import type { Answer } from "./answer.ts";
import { cutShort, failureInStream, rejected } from "./failures.ts";

/** What one model call gave. After a failure, `text` is as much as was shown. */
export interface Reply {
  text: string;
  /** Never shown, but providers want it back beside the tool calls that it led to. */
  reasoning: LanguageModelV3ReasoningPart[];
  calls: LanguageModelV3ToolCall[];
  failure?: RuntimeFailure;
}

const ALIVE_EVERY_MS = 1000;
/** A local model can go round in circles for ever, and its reasoning and tool calls count against no other limit. */
const MAX_REPLY_CHARS = 2_000_000;

export async function* readReply(
  stream: ReadableStream<LanguageModelV3StreamPart>,
  answer: Answer,
  apiKey: string | undefined,
): AsyncGenerator<RunEvent, Reply> {
  const reply: Reply = { text: "", reasoning: [], calls: [] };
  let finishReason: LanguageModelV3FinishReason["unified"] = "error";
  let receivedChars = 0;
  let aliveAtMs = performance.now();

  try {
    for await (const part of stream) {
      const text = part.type === "text-delta" ? answer.add(part.delta) : "";
      if (text) {
        reply.text += text;
        yield { type: "text", text };
      } else if (performance.now() - aliveAtMs > ALIVE_EVERY_MS) {
        aliveAtMs = performance.now();
        yield { type: "alive" };
      }

      noteReasoning(part, reply.reasoning);
      if (part.type === "tool-call") reply.calls.push(part);
      if (part.type === "error") reply.failure ??= failureInStream(part.error, apiKey);
      if ("delta" in part) receivedChars += part.delta.length;
      if (receivedChars > MAX_REPLY_CHARS) {
        finishReason = "length";
        break;
      }
      if (part.type === "finish") {
        finishReason = part.finishReason.unified;
        if (part.usage.inputTokens.total !== undefined) yield { type: "usage", usage: usageOf(part.usage) };
      }
    }
  } catch {
    reply.failure ??= cutShort();
  }

  const rest = answer.endCall();
  reply.failure ??= failureOfEnding(finishReason);
  if (rest && !reply.failure) {
    reply.text += rest;
    yield { type: "text", text: rest };
  }
  reply.text = reply.text.trimStart();
  return reply;
}

function noteReasoning(part: LanguageModelV3StreamPart, reasoning: Reply["reasoning"]): void {
  if (part.type === "reasoning-start") {
    reasoning.push({ type: "reasoning", text: "", providerOptions: part.providerMetadata });
  }
  const current = reasoning.at(-1);
  if (part.type === "reasoning-delta" && current) {
    current.text += part.delta;
    current.providerOptions = part.providerMetadata ?? current.providerOptions;
  }
}

function usageOf({ inputTokens, outputTokens }: LanguageModelV3Usage): Usage {
  return {
    inputTokens: inputTokens.total ?? 0,
    outputTokens: outputTokens.total ?? 0,
    cachedTokens: inputTokens.cacheRead,
  };
}

function failureOfEnding(reason: LanguageModelV3FinishReason["unified"]): RuntimeFailure | undefined {
  if (reason === "content-filter") return rejected("The model declined to answer: reword the message.");
  if (reason !== "length") return reason === "error" ? cutShort() : undefined;
  return rejected("The model's answer reached its length limit: send /continue, or ask for less at once.");
}
