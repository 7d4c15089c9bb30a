import { type Move, Script } from "../tests/support/model-stub/script.ts";
import type { Conversation } from "../tests/support/model-stub/wire.ts";
import type { Scene } from "./sample.ts";

const STOCK_REPLY = `This is the demo's **scripted model**, so it cannot answer that. It does obey directives. Try one:

- \`RUN[[touch hello.txt]]\` asks for your approval.
- \`SLOW[[300]] SAY[[one word at a time]]\` streams slowly.
- \`HANG[[]]\` works until you stop it.`;

/** The tests' model, which also plays the samples' scenes so that their messages need no directives. */
export class DemoScript extends Script {
  readonly #scenes: Scene[];

  constructor(scenes: Scene[]) {
    super();
    this.#scenes = scenes;
  }

  override next(conversation: Conversation, rawRequest: string, isGone: () => boolean): Move {
    const { lines } = conversation;
    const askedAt = lines.findLastIndex(({ from }) => from === "user");
    const asked = lines[askedAt]?.text ?? "";
    if (/[A-Z]\[\[/.test(asked)) return super.next(conversation, rawRequest, isGone);

    const scene = this.#scenes.findLast(({ prompt }) => asked.includes(prompt));
    if (scene?.act) {
      const directed = [{ from: "user", text: scene.act } as const, ...lines.slice(askedAt + 1)];
      const move = super.next({ ...conversation, lines: directed }, rawRequest, isGone);
      if (move.type === "reply" && move.reply.call) return move;
    }
    return { type: "reply", reply: { pieces: [scene?.reply ?? STOCK_REPLY] } };
  }
}
