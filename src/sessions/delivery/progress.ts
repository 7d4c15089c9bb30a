import type { Address } from "../../core/address.ts";
import type { Channel } from "../../core/channel.ts";
import { codeBlock, inlineCode } from "../../core/markdown.ts";
import { clip } from "../../core/text.ts";
import type { Verbosity } from "../../core/turn.ts";
import type { Pipeline } from "../index.ts";
import type { LiveTurn, ToolUse } from "../run/live-turn.ts";
import { laneOf } from "./outbox.ts";

const TICK_MS = 250;
/** An answer that comes sooner than this needs no live message. */
const FIRST_UPDATE_MS = 750;
const MAX_LISTED_TOOLS = 5;

type Parts = Pick<Pipeline, "activity" | "executor" | "sessions" | "courier" | "channels">;

interface Watched {
  live: LiveTurn;
  address: Address;
  shown: string;
  shownAtMs: number;
  typedAtMs: number;
  /** The first is a send, and the others are edits. */
  updates: number;
}

function toolLine({ name, summary, running }: ToolUse): string {
  return `${running ? "⚙️" : "✓"} ${inlineCode(clip(`${name} ${summary}`, 160))}`;
}

function render(live: LiveTurn, verbosity: Verbosity): string {
  if (verbosity === "off") return "";
  const tools = [...live.tools.values()].slice(-MAX_LISTED_TOOLS);
  const shown = verbosity === "full" ? tools : tools.filter((tool) => tool.running);
  const output = verbosity === "full" && tools.at(-1)?.output;
  const lines = [live.text.trim(), shown.map(toolLine).join("\n"), output && codeBlock(clip(output, 400))];
  return lines.filter(Boolean).join("\n\n");
}

/** Shows running turns in their chats: "typing", and one live message with the current tool and the growing answer. */
export class Progress {
  readonly #parts: Parts;
  readonly #watched = new Map<string, Watched>();
  /** By chat, since turns in several topics share the chat's rate limit. */
  readonly #editedAtMs = new Map<string, number>();
  #ticker: NodeJS.Timeout | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  start(): void {
    this.#parts.activity.watchAll(({ event, sessionId, turnId }) => {
      if (event.type !== "started") return;
      const live = this.#parts.executor.liveIn(sessionId);
      const { address, unattended, aside } = live?.turn.origin ?? {};
      if (live?.turn.id !== turnId || !address || unattended || aside === "result") return;
      const watched = { live, address, shown: "", shownAtMs: performance.now(), typedAtMs: -Infinity, updates: 0 };
      this.#watched.set(turnId, watched);
      this.#ticker ??= setInterval(() => this.#tick(), TICK_MS).unref();
      // After the runtime has its prompt, so that this call does not delay it.
      setImmediate(() => this.#update(watched));
    });
  }

  #tick(): void {
    const longestWaitingFirst = [...this.#watched.values()].sort((a, b) => a.shownAtMs - b.shownAtMs);
    for (const watched of longestWaitingFirst) this.#update(watched);
    if (this.#watched.size > 0) return;
    clearInterval(this.#ticker);
    this.#ticker = undefined;
    this.#editedAtMs.clear();
  }

  #update(watched: Watched): void {
    const { live, address } = watched;
    if (live.signal.aborted) this.#watched.delete(live.turn.id);
    const channel = this.#parts.channels.find(address);
    if (!channel || live.signal.aborted || live.isWaiting) return;
    const nowMs = performance.now();
    if (nowMs - watched.typedAtMs >= channel.traits.typingIntervalMs) {
      watched.typedAtMs = nowMs;
      this.#parts.courier.signal(address, () => channel.typing?.(address));
    }
    if (channel.edit && nowMs - watched.shownAtMs >= FIRST_UPDATE_MS) this.#show(watched, channel, nowMs);
  }

  #show(watched: Watched, channel: Channel, nowMs: number): void {
    const { live, address } = watched;
    const { id, sessionId, origin } = live.turn;
    // This leaves one edit for the result.
    if (watched.updates >= (channel.traits.maxEdits ?? Infinity)) return;
    const lane = laneOf(address);
    const intervalMs = channel.traits.editIntervalMs[origin.group ? "group" : "direct"];
    if (nowMs - (this.#editedAtMs.get(lane) ?? -Infinity) < intervalMs) return;

    const verbosity = this.#parts.sessions.get(sessionId)?.verbosity ?? (origin.group ? "off" : "tools");
    const markdown = render(live, verbosity);
    if (!markdown || markdown === watched.shown) return;
    const lastPiece = channel.split(markdown).at(-1);
    if (!lastPiece || !this.#parts.courier.showLive(address, id, lastPiece)) return;
    Object.assign(watched, { shown: markdown, shownAtMs: nowMs, updates: watched.updates + 1 });
    this.#editedAtMs.set(lane, nowMs);
  }
}
