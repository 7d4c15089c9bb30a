import type { LanguageModelV3Message as Message } from "@ai-sdk/provider";
import type { HistoryEntry, RunRequest } from "../../core/runtime.ts";
import { clip } from "../../core/text.ts";

/** Messages that stay or go together: a prompt, an answer, or tool calls with their results. */
interface Block {
  messages: Message[];
  tokens: number;
}

const IMAGE_TOKENS = 1600;
const OLD_RESULT_CHARS = 200;
/** Trimming goes well below the limit, so that the next requests share a prefix and the provider's cache hits. */
const TRIM_TO_SHARE = 0.75;

/** Errs on the high side, and counts bytes, because code and most scripts take more tokens than English. */
export function tokensOf(value: unknown): number {
  return Math.ceil(Buffer.byteLength(typeof value === "string" ? value : JSON.stringify(value)) / 3);
}

export function textMessage(role: HistoryEntry["role"], text: string): Message {
  return { role, content: [{ type: "text", text: text.toWellFormed() }] };
}

function blockOf(messages: Message[]): Block {
  let tokens = 0;
  for (const { content } of messages) {
    for (const part of content) {
      tokens += typeof part !== "string" && part.type === "file" ? IMAGE_TOKENS : tokensOf(part);
    }
  }
  return { messages, tokens };
}

function shortened(message: Message, resultChars: number): Message {
  if (message.role === "user") {
    const leftOut = { type: "text", text: "[An image, no longer shown]" } as const;
    return { ...message, content: message.content.map((part) => (part.type === "file" ? leftOut : part)) };
  }
  if (message.role !== "tool") return message;
  const content = message.content.map((part) => {
    if (part.type !== "tool-result") return part;
    const { output } = part;
    if (output.type !== "text" && output.type !== "error-text") return part;
    return { ...part, output: { ...output, value: clip(output.value, resultChars) } };
  });
  return { ...message, content };
}

/** A conversation as the model sees it. It is valid to send after every method. */
export class History {
  #blocks: Block[] = [];
  #prompt: Block | undefined;

  get tokens(): number {
    return this.#blocks.reduce((sum, block) => sum + block.tokens, 0);
  }

  get messages(): Message[] {
    return this.#blocks.flatMap((block) => block.messages);
  }

  copy(): History {
    const copy = new History();
    copy.#blocks = [...this.#blocks];
    return copy;
  }

  add(...messages: Message[]): void {
    this.#blocks.push(blockOf(messages));
  }

  addMissed(entries: HistoryEntry[]): void {
    for (const { role, text } of entries) {
      // Providers refuse a blank message, and some a conversation that the assistant opens.
      if (!text.trim()) continue;
      if (role === "assistant" && this.#blocks.length === 0)
        this.add(textMessage("user", "[Earlier messages are not shown]"));
      this.add(textMessage(role, text));
    }
  }

  addPrompt({ context, prompt, images }: RunRequest): void {
    const texts = [context, prompt].filter((text) => text.trim());
    if (texts.length === 0) texts.push("[No text]");
    const content = [
      ...images.map(({ mediaType, base64 }) => ({ type: "file" as const, mediaType, data: base64 })),
      ...texts.map((text) => ({ type: "text" as const, text: text.toWellFormed() })),
    ];
    this.#prompt = blockOf([{ role: "user", content }]);
    this.#blocks.push(this.#prompt);
  }

  /** Gives up old tool output first, then the oldest messages, but never the turn's prompt or its latest step. */
  fit(maxTokens: number): void {
    let excess = this.tokens - maxTokens;
    if (excess <= 0) return;
    excess += maxTokens * (1 - TRIM_TO_SHARE);
    const latest = this.#blocks.at(-1);
    const expendable = (block: Block) => block !== this.#prompt && block !== latest;
    const shorten = (block: Block, resultChars: number) => {
      const shorter = blockOf(block.messages.map((message) => shortened(message, resultChars)));
      excess -= block.tokens - shorter.tokens;
      return shorter;
    };

    const kept = this.#blocks
      .map((block) => (excess > 0 && expendable(block) ? shorten(block, OLD_RESULT_CHARS) : block))
      .filter((block) => {
        if (excess <= 0 || !expendable(block)) return true;
        excess -= block.tokens;
        return false;
      });
    this.#blocks = kept.slice(kept.findIndex((block) => block.messages[0]?.role === "user"));

    // Many calls in one step can outgrow the window by themselves.
    for (let chars = maxTokens; this.tokens > maxTokens && chars > OLD_RESULT_CHARS; chars = Math.floor(chars / 2)) {
      this.#blocks = this.#blocks.map((block) => (block === this.#prompt ? block : shorten(block, chars)));
    }
  }
}
