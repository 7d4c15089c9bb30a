import type { LanguageModelV3FunctionTool } from "@ai-sdk/provider";
import { unlessAborted } from "../../core/async.ts";
import { messageOf, publicMessage } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import type { RunEvent, RunRequest, ToolResult } from "../../core/runtime.ts";
import { clip } from "../../core/text.ts";
import type { ToolAction, ToolCall } from "../../core/tool-call.ts";
import { parseObject } from "../process/json-lines.ts";
import { tokensOf } from "./history.ts";
import { askUser } from "./tools/ask-user.ts";
import { fetchPage } from "./tools/fetch.ts";
import { edit, read, write } from "./tools/files.ts";
import { sandboxable } from "./tools/sandboxed.ts";
import { search } from "./tools/search/index.ts";
import { shell } from "./tools/shell.ts";
import type { PreparedCall, ToolContext } from "./tools/tool.ts";
import type { Setting } from "./turn.ts";

const OWN_TOOLS = new Map(
  [...[read, write, edit, search].map(sandboxable), shell, sandboxable(fetchPage), askUser].map((tool) => [
    tool.offer.name,
    tool,
  ]),
);
const OWN_OFFERS = [...OWN_TOOLS.values()].map((tool) => tool.offer);
const HARMLESS: ToolAction["kind"][] = ["read", "search", "internal"];
/** Room for the notes that a tool adds after filling its share. */
const NOTE_CHARS = 500;

const STOPPED = { text: "Stopped: the turn was cancelled.", failed: true };

/** Undefined unless the model sent a JSON object. */
export function parseInput(json: string): object | undefined {
  const input = parseObject(json.trim() || "{}");
  return Array.isArray(input) ? undefined : input;
}

/** By a tool's schema, which is the same object in every turn. */
const offerTokens = new WeakMap<object, number>();

function tokensOfOffer(offer: LanguageModelV3FunctionTool): number {
  const tokens = offerTokens.get(offer.inputSchema) ?? tokensOf(offer);
  offerTokens.set(offer.inputSchema, tokens);
  return tokens;
}

/** One turn's tools. Each call is validated, then gated, and only then run. */
export class Toolbox {
  readonly offered: LanguageModelV3FunctionTool[];
  /** What the offer costs in each request. */
  readonly tokens: number;
  changedSomething = false;
  readonly #setting: Setting;
  readonly #request: RunRequest;
  readonly #maxChars: number;
  #running: Promise<unknown> | undefined;

  constructor(setting: Setting, request: RunRequest, maxChars: number) {
    this.#setting = setting;
    this.#request = request;
    this.#maxChars = maxChars;
    const gatewayOffers = setting.tools
      .list()
      .filter(({ name }) => !OWN_TOOLS.has(name))
      .map(({ name, description, inputSchema }) => ({ type: "function" as const, name, description, inputSchema }));
    this.offered = [...OWN_OFFERS, ...gatewayOffers, ...(setting.mcp?.tools ?? []).map(({ offer }) => offer)];
    this.tokens = this.offered.reduce((sum, offer) => sum + tokensOfOffer(offer), 0);
  }

  /** Never throws: whatever goes wrong is the model's to hear. */
  async *run(name: string, json: string): AsyncGenerator<RunEvent, ToolResult> {
    if (this.#request.signal.aborted) return { text: "Not run: the turn was cancelled.", failed: true };
    let prepared: PreparedCall;
    try {
      prepared = this.#prepare(name, json);
    } catch (error) {
      return { text: messageOf(error), failed: true };
    }

    // Not the provider's id: some servers number their calls from zero in every answer.
    const call: ToolCall = { id: newId("call"), name, ...prepared.action };
    yield { type: "tool-started", call };
    const running = this.#execute(call, prepared);
    this.#running = running;
    const { text, failed = false } = await running;
    const output = clip(text, this.#maxChars + NOTE_CHARS).toWellFormed() || "(no output)";
    yield { type: "tool-finished", callId: call.id, failed, output };
    return { text: output, failed };
  }

  /** Resolves once no tool is running. */
  async idle(): Promise<void> {
    await this.#running;
  }

  #prepare(name: string, json: string): PreparedCall {
    if (!this.offered.some((tool) => tool.name === name)) {
      throw new Error(`There is no tool "${name}". Use one of: ${this.offered.map((tool) => tool.name).join(", ")}.`);
    }
    const input = parseInput(json);
    if (!input) throw new Error("The tool's input must be a JSON object.");
    const own = OWN_TOOLS.get(name) ?? this.#setting.mcp?.tools.find(({ offer }) => offer.name === name);
    if (own) return own.prepare(input, this.#setting.launch.workspace);
    return {
      action: { kind: "gateway" },
      run: ({ signal }) => unlessAborted(this.#callGateway(name, input), signal),
    };
  }

  async #callGateway(name: string, input: object): Promise<ToolResult> {
    try {
      return await this.#setting.tools.call(name, input);
    } catch (error) {
      this.#setting.log.warn({ err: error, tool: name }, "A gateway tool failed");
      return { text: publicMessage(error), failed: true };
    }
  }

  async #execute(call: ToolCall, prepared: PreparedCall): Promise<ToolResult> {
    const { signal, ask } = this.#request;
    const { launch, supervisor } = this.#setting;
    const permit: ToolContext["permit"] = (action) => this.#permit({ id: newId("call"), name: call.name, ...action });
    try {
      await this.#permit(call);
      if (!HARMLESS.includes(call.kind)) this.changedSomething = true;
      return (await prepared.run({ launch, supervisor, signal, ask, permit, maxChars: this.#maxChars })) ?? STOPPED;
    } catch (error) {
      return signal.aborted ? STOPPED : { text: messageOf(error), failed: true };
    }
  }

  async #permit(call: ToolCall): Promise<void> {
    const { signal } = this.#request;
    signal.throwIfAborted();
    const verdict = await unlessAborted(this.#request.gate(call), signal);
    signal.throwIfAborted();
    if (!verdict?.allowed) throw new Error(verdict?.reason);
  }
}
