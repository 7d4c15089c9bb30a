import type { Config } from "../config/config.ts";
import { asData, clip, clipStart, estimateTokens } from "../core/text.ts";

type Budgets = Config["context"];
export type LayerName = keyof Budgets["layers"];

const CHARS_PER_TOKEN = 4;
/** A boundary that would cost more than this share of what fits is passed over for a finer one. */
const MAX_LOSS = 0.5;
const BOUNDARIES = ["\n\n", "\n", ". ", " "];

export interface Layer {
  name: LayerName;
  text: string;
  /** Others wrote it, so it is marked as data from this source. */
  source?: string;
  /** Its end matters most. */
  keepsEnd?: boolean;
}

/** A piece of a prompt, as `/context` shows it. */
export interface Given {
  name: string;
  text: string;
  remark?: string;
}

/** At most `maxChars`, ending (or with `keepsEnd`, starting) at a paragraph, line, sentence or word. */
export function cutCleanly(text: string, maxChars: number, keepsEnd = false): string {
  if (text.length <= maxChars) return text;
  if (maxChars < 10) return "";
  const piece = keepsEnd ? text.slice(2 - maxChars) : text.slice(0, maxChars - 2);
  for (const boundary of BOUNDARIES) {
    const at = keepsEnd ? piece.indexOf(boundary) : piece.lastIndexOf(boundary);
    const kept = keepsEnd ? piece.slice(at + boundary.length) : piece.slice(0, at + boundary.trimEnd().length);
    if (at >= 0 && kept.length >= piece.length * MAX_LOSS) return keepsEnd ? `…\n${kept}` : `${kept} …`;
  }
  return keepsEnd ? clipStart(text, maxChars) : clip(text, maxChars);
}

function fit({ text, source, keepsEnd }: Layer, maxTokens: number): { text: string; isCut: boolean } {
  const wrap = (inner: string) => (source && inner ? asData(source, inner) : inner);
  const maxChars = maxTokens * CHARS_PER_TOKEN;
  // Wrapping adds a frame, and lengthens the tags that it escapes.
  for (let room = maxChars; ; ) {
    const inner = cutCleanly(text, room, keepsEnd);
    const excess = wrap(inner).length - maxChars;
    if (excess <= 0) return { text: wrap(inner), isCut: inner !== text };
    room = inner.length - excess;
  }
}

/** Layers come in order of priority, so the last ones are the first to lose to the total. */
export function fitLayers(layers: Layer[], budgets: Budgets): Given[] {
  let leftTokens = budgets.totalTokens;
  return layers.map((layer) => {
    const { text, isCut } = fit(layer, Math.min(budgets.layers[layer.name], leftTokens));
    leftTokens -= estimateTokens(text);
    return { name: layer.name, text, remark: isCut ? `cut from ${estimateTokens(layer.text)}` : undefined };
  });
}
