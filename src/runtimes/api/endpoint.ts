import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3Message } from "@ai-sdk/provider";
import { z } from "zod";
import { type ModelInfo, type Provider, RuntimeFailure } from "../../core/runtime.ts";
import { failureOfStatus, unreachable } from "./failures.ts";
import { leanFetch } from "./lean-fetch.ts";

/** One model on a provider's API, with the differences between vendors settled. */
export interface Endpoint {
  /** How many tokens a request may hold and still leave room for the answer. */
  inputTokens: number;
  stream(options: LanguageModelV3CallOptions): ReturnType<LanguageModelV3["doStream"]>;
  models(): Promise<ModelInfo[]>;
}

const VENDORS = {
  anthropic: { baseUrl: "https://api.anthropic.com/v1", contextWindow: 200_000, open: openAnthropic },
  openai: { baseUrl: "https://api.openai.com/v1", contextWindow: 128_000, open: openOpenAi },
};
/** Assumed of an OpenAI-compatible server that is not OpenAI's own: local models have small windows. */
const SMALL_CONTEXT_WINDOW = 32_000;
const MAX_ANSWER_TOKENS = 32_000;
const MAX_ENDPOINTS = 32;
const LIST_TIMEOUT_MS = 10_000;
const CACHE_BREAKPOINT = { anthropic: { cacheControl: { type: "ephemeral" } } };

// Ollama answers `null` until a model has been pulled.
const modelList = z.object({
  data: z.array(z.object({ id: z.string(), display_name: z.string().nullish() })).nullable(),
});

type Calls = Pick<Endpoint, "stream" | "models">;

interface Settings {
  modelId: string;
  baseURL: string;
  apiKey: string;
  answerTokens: number;
}

/** Shared between conversations: each new model object builds and compiles its schemas afresh. */
const endpoints = new Map<string, Endpoint>();

export async function openEndpoint(provider: Provider, modelId = ""): Promise<Endpoint> {
  const key = JSON.stringify([provider, modelId]);
  const known = endpoints.get(key);
  if (known) return known;
  if (!provider.baseUrl && !provider.apiKey) {
    throw new RuntimeFailure("auth", 'The provider has no key: set its "apiKey", or its "baseUrl" for a local server.');
  }
  const vendor = VENDORS[provider.api];
  const baseURL = (provider.baseUrl ?? vendor.baseUrl).replace(/\/+$/, "");
  const maybeLocal = provider.api === "openai" && baseURL !== vendor.baseUrl;
  const contextWindow = provider.contextWindow ?? (maybeLocal ? SMALL_CONTEXT_WINDOW : vendor.contextWindow);
  const answerTokens = Math.min(MAX_ANSWER_TOKENS, Math.floor(contextWindow / 4));
  // The libraries take a missing URL or key from the gateway's environment, so neither is ever left out.
  const calls = await vendor.open({ modelId, baseURL, apiKey: provider.apiKey ?? "", answerTokens });
  const endpoint = { ...calls, inputTokens: contextWindow - answerTokens };
  if (endpoints.size >= MAX_ENDPOINTS) endpoints.clear();
  endpoints.set(key, endpoint);
  return endpoint;
}

async function openAnthropic({ modelId, baseURL, apiKey, answerTokens }: Settings): Promise<Calls> {
  const { createAnthropic } = await import("@ai-sdk/anthropic");
  const model = createAnthropic({ baseURL, apiKey, fetch: leanFetch })(modelId);
  return {
    stream: (options) =>
      model.doStream({ ...options, prompt: withBreakpoints(options.prompt), maxOutputTokens: answerTokens }),
    models: () =>
      listModels(`${baseURL}/models?limit=1000`, { "x-api-key": apiKey, "anthropic-version": "2023-06-01" }),
  };
}

async function openOpenAi({ modelId, baseURL, apiKey }: Settings): Promise<Calls> {
  const { createOpenAICompatible } = await import("@ai-sdk/openai-compatible");
  const openai = createOpenAICompatible({ name: "openai", baseURL, apiKey, includeUsage: true, fetch: leanFetch });
  const model = openai.chatModel(modelId);
  return {
    stream: (options) => model.doStream(options),
    models: () => listModels(`${baseURL}/models`, apiKey ? { authorization: `Bearer ${apiKey}` } : {}),
  };
}

/** One after the system prompt, which all of an agent's conversations share, and one at the end. */
function withBreakpoints(prompt: LanguageModelV3Message[]): LanguageModelV3Message[] {
  return prompt.map((message, index) => {
    const marked = message.role === "system" || index === prompt.length - 1;
    return marked ? { ...message, providerOptions: CACHE_BREAKPOINT } : message;
  });
}

async function listModels(url: string, headers: Record<string, string>): Promise<ModelInfo[]> {
  const response = await leanFetch(url, { headers, signal: AbortSignal.timeout(LIST_TIMEOUT_MS) }).catch(() => {
    throw unreachable();
  });
  const list = modelList.safeParse(await response.json().catch(() => undefined));
  if (!response.ok) throw failureOfStatus(response.status, Object.fromEntries(response.headers), "");
  if (!list.success) throw new RuntimeFailure("rejected", 'The provider sent no list of models: check its "baseUrl".');
  return (list.data.data ?? []).map(({ id, display_name }) => ({ id, name: display_name ?? undefined }));
}
