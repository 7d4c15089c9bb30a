import { pino } from "pino";
import { expect } from "vitest";
import type { ChannelHost, InboundMessage } from "../../src/core/channel.ts";

/** The gateway as an adapter sees it. It outlives a channel, as the store does. */
export class RecordingHost implements ChannelHost {
  /** Every delivery, repeats included. */
  readonly messages: InboundMessage[] = [];
  readonly state = new Map<string, string>();
  readonly moves: [string, string][] = [];
  readonly logLines: string[] = [];
  readonly log = pino({ level: "trace" }, { write: (line) => this.logLines.push(line) });
  menu = [{ name: "status", summary: "What is running" }];
  homeFolder = "";
  publicWebhookUrl: string | undefined;
  diskFull = false;
  refusedWrites = 0;

  receive(messages: InboundMessage[], state: Record<string, string | null> = {}): void {
    if (this.diskFull) {
      this.refusedWrites++;
      throw new Error("database or disk is full");
    }
    this.messages.push(...JSON.parse(JSON.stringify(messages)));
    for (const [key, value] of Object.entries(state)) {
      if (value === null) this.state.delete(key);
      else this.state.set(key, value);
    }
  }

  recall(key: string): string | undefined {
    return this.state.get(key);
  }

  forget(): void {
    this.state.clear();
  }

  webhookUrl(): string | undefined {
    return this.publicWebhookUrl;
  }

  chatMoved(fromChat: string, toChat: string): void {
    this.moves.push([fromChat, toChat]);
  }

  commands() {
    return this.menu;
  }

  async received(count: number): Promise<InboundMessage[]> {
    await expect.poll(() => this.messages.length).toBe(count);
    return this.messages;
  }

  texts(): string[] {
    return this.messages.map((message) => message.text);
  }
}
