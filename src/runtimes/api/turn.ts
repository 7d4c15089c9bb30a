import { setTimeout as sleep } from "node:timers/promises";
import type {
  LanguageModelV3Message,
  LanguageModelV3ToolCall,
  LanguageModelV3ToolCallPart,
  LanguageModelV3ToolResultPart,
} from "@ai-sdk/provider";
import { systemCode } from "../../core/errors.ts";
import { type GatewayTools, type Launch, type RunEvent, type RunRequest, RuntimeFailure } from "../../core/runtime.ts";
import { plural } from "../../core/text.ts";
import type { RuntimeServices } from "../adapter.ts";
import { Answer } from "./answer.ts";
import type { Endpoint } from "./endpoint.ts";
import { failureOf, WindowExceeded } from "./failures.ts";
import { type History, textMessage, tokensOf } from "./history.ts";
import type { McpClients } from "./mcp-clients.ts";
import { type Reply, readReply } from "./model-call.ts";
import { parseInput, Toolbox } from "./toolbox.ts";

export interface Setting extends RuntimeServices {
  launch: Launch;
  tools: GatewayTools;
  endpoint: Endpoint;
  mcp?: McpClients;
}

const QUOTA_DELAYS_MS = [250, 750];
const LONGEST_QUOTA_WAIT_MS = 3000;
const TRANSIENT_DELAYS_MS = [250, 1000, 3000, 8000];
const MAX_SHRINKS = 3;
const MIN_HISTORY_TOKENS = 1000;
const MAX_RESULT_CHARS = 30_000;
const NO_ANSWER = "[No answer]";
const SPEAK_UP = "[Your reply was empty. Answer the user now.]";
const GO_ON = "[The connection dropped. Go on from exactly where you stopped, repeating nothing.]";

/** Undefined when the failure stands. Only the gateway retries a first step, and only we can retry a later one. */
function retryDelayMs(failure: RuntimeFailure, retries: number, step: number): number | undefined {
  if (failure.kind === "transient") return step > 0 ? TRANSIENT_DELAYS_MS[retries] : undefined;
  const delayMs = QUOTA_DELAYS_MS[retries];
  if (failure.kind !== "quota" || delayMs === undefined) return undefined;
  const askedMs = (failure.resetsAtMs ?? 0) - Date.now();
  return askedMs > LONGEST_QUOTA_WAIT_MS ? undefined : Math.max(delayMs, askedMs);
}

function callPart(call: LanguageModelV3ToolCall): LanguageModelV3ToolCallPart {
  const { toolCallId, toolName, input, providerMetadata } = call;
  // Gemini's OpenAI-compatible API signs its calls, and the library looks for the signature under `google`.
  const providerOptions = providerMetadata?.openai ? { google: providerMetadata.openai } : providerMetadata;
  return { type: "tool-call", toolCallId, toolName, input: parseInput(input) ?? {}, providerOptions };
}

/** The agent loop for one prompt: call the model, run the tools that it asks for, and repeat until it answers. */
export class Turn {
  readonly toolbox: Toolbox;
  /** Whether the model has given anything that is worth remembering. */
  progressed = false;
  /** Lowered when the provider says that a request was too long. */
  inputTokens: number;
  readonly #setting: Setting;
  readonly #history: History;
  readonly #signal: AbortSignal;
  readonly #answer = new Answer();
  /** What waits for the next step. Undefined once there will be none. */
  #steering: string[] | undefined = [];

  constructor(setting: Setting, request: RunRequest, history: History, inputTokens: number) {
    this.#setting = setting;
    this.#history = history;
    this.#signal = request.signal;
    this.inputTokens = inputTokens;
    // A character for each token of the window lets one result fill about a third of it.
    this.toolbox = new Toolbox(setting, request, Math.min(MAX_RESULT_CHARS, inputTokens));
  }

  steer(text: string): boolean {
    this.#steering?.push(text);
    return this.#steering !== undefined;
  }

  /** Throws a `RuntimeFailure`, or anything at all once it is cancelled. */
  async *run(): AsyncGenerator<RunEvent, void> {
    const { maxSteps } = this.#setting.launch;
    let mayNudge = true;
    for (let step = 0; step < maxSteps; step++) {
      const reply = yield* this.#callWithRetries(step);
      if (reply.calls.length > 0) yield* this.#runTools(reply);
      // Some models' templates refuse two messages of the user in a row.
      else this.#remember(textMessage("assistant", reply.text || NO_ANSWER));

      const steering = this.#steering?.splice(0) ?? [];
      if (reply.text) mayNudge = false;
      // Models sometimes stop without a word, mostly after a tool's result. The same request would get the same.
      if (mayNudge && reply.calls.length === 0 && step + 1 < maxSteps) {
        steering.push(SPEAK_UP);
        mayNudge = false;
      }
      if (steering.length > 0) {
        this.#remember(textMessage("user", steering.join("\n\n")));
      } else if (reply.calls.length === 0) {
        this.#steering = undefined;
        return;
      }
      this.#answer.breakParagraph();
      this.#signal.throwIfAborted();
    }
    throw new RuntimeFailure(
      "rejected",
      `The agent stopped at its limit of ${plural(maxSteps, "step")}: send /continue, or raise its "maxSteps".`,
    );
  }

  async *#callWithRetries(step: number): AsyncGenerator<RunEvent, Reply> {
    const { systemPrompt } = this.#setting.launch;
    const fixedTokens = tokensOf(systemPrompt) + this.toolbox.tokens;
    let retries = 0;
    let shrinks = 0;
    while (true) {
      this.#signal.throwIfAborted();
      this.#history.fit(Math.max(this.inputTokens - fixedTokens, MIN_HISTORY_TOKENS));
      const reply = yield* this.#call();
      const { failure, text } = reply;
      if (!failure) return reply;
      if (text) this.#remember(textMessage("assistant", text));

      if (failure instanceof WindowExceeded && shrinks++ < MAX_SHRINKS) {
        this.inputTokens = fixedTokens + Math.floor(this.#history.tokens / 2);
        continue;
      }
      const delayMs = retryDelayMs(failure, retries++, step);
      if (delayMs === undefined) throw failure;
      yield { type: "alive" };
      await sleep(delayMs, undefined, { signal: this.#signal });
      // What was shown cannot be taken back, so the model has to carry on from it.
      if (text) this.#remember(textMessage("user", GO_ON));
    }
  }

  async *#call(): AsyncGenerator<RunEvent, Reply> {
    const { launch, endpoint, log } = this.#setting;
    const prompt = this.#history.messages;
    if (launch.systemPrompt) prompt.unshift({ role: "system", content: launch.systemPrompt });
    try {
      const { stream } = await endpoint.stream({ prompt, tools: this.toolbox.offered, abortSignal: this.#signal });
      return yield* readReply(stream, this.#answer, launch.provider?.apiKey);
    } catch (error) {
      this.#signal.throwIfAborted();
      const failure = failureOf(error, launch.provider?.apiKey);
      const { name, code, cause } = error as NodeJS.ErrnoException;
      log.warn({ model: launch.model, error: name, code: code ?? systemCode(cause) }, failure.message);
      return { text: "", reasoning: [], calls: [], failure };
    }
  }

  /** Every call gets a result, after a cancel too: providers refuse a history with one missing. */
  async *#runTools({ reasoning, text, calls }: Reply): AsyncGenerator<RunEvent, void> {
    const results: LanguageModelV3ToolResultPart[] = [];
    for (const { toolCallId, toolName, input } of calls) {
      const result = yield* this.toolbox.run(toolName, input);
      const output = { type: result.failed ? "error-text" : "text", value: result.text } as const;
      results.push({ type: "tool-result", toolCallId, toolName, output });
    }
    const said = text ? [{ type: "text" as const, text }] : [];
    this.#remember(
      { role: "assistant", content: [...reasoning, ...said, ...calls.map(callPart)] },
      { role: "tool", content: results },
    );
  }

  #remember(...messages: LanguageModelV3Message[]): void {
    this.#history.add(...messages);
    this.progressed = true;
  }
}
