import fc from "fast-check";
import { expect, test } from "vitest";
import { parseTelegramHtml } from "../../../tests/support/fake-telegram/html.ts";
import { markdownWith, propertyRuns, wordsIn } from "../../../tests/support/markdown-samples.ts";
import { codeBlock } from "../../core/markdown.ts";
import { telegramHtml } from "../telegram/dialect.ts";
import { plainText } from "./dialect.ts";
import { renderMarkdown } from "./render.ts";
import { splitMarkdown } from "./split.ts";

const RUNS = propertyRuns(4096, 400);
const MEASURES = {
  rendered: (piece: string) => renderMarkdown(piece, plainText).length,
  characters: (piece: string) => piece.length,
  bytes: (piece: string) => Buffer.byteLength(piece),
};

const markdowns = markdownWith(["</b>", "&amp;"]);
const limits = fc.record({
  max: fc.integer({ min: 40, max: 300 }),
  measure: fc.constantFrom(...Object.values(MEASURES)),
});

const shownByTelegram = (markdown: string) => parseTelegramHtml(renderMarkdown(markdown, telegramHtml));

test("any Markdown, and any start of it, is valid for Telegram and no longer than its plain text", () => {
  const property = fc.property(markdowns, fc.nat(), (whole, length) => {
    for (const markdown of [whole, whole.slice(0, length % (whole.length + 1))]) {
      const shown = shownByTelegram(markdown);
      expect(shown.isWellFormed()).toBe(true);
      expect(shown.trim() === "").toBe(markdown.trim() === "");
      expect(shown.length).toBeLessThanOrEqual(MEASURES.rendered(markdown));
      expect(wordsIn(shown)).toEqual(wordsIn(markdown));
    }
  });
  fc.assert(property, RUNS);
});

test("pieces fit, are repeatable, and show every word", () => {
  const property = fc.property(markdowns, limits, (markdown, limit) => {
    const pieces = splitMarkdown(markdown, limit);
    for (const piece of pieces) {
      expect(limit.measure(piece)).toBeLessThanOrEqual(limit.max);
      expect(piece.isWellFormed()).toBe(true);
      expect(shownByTelegram(piece).trim()).not.toBe("");
    }
    expect(wordsIn(pieces.map(shownByTelegram).join(""))).toEqual(wordsIn(markdown));
    expect(splitMarkdown(markdown, limit)).toEqual(pieces);
  });
  fc.assert(property, RUNS);
});

test("a code block shows exactly what was written, and stays code when it is cut", () => {
  const property = fc.property(markdowns, limits, (text, limit) => {
    const code = `$ ${text.replaceAll("\r", "")}`;
    const card = `Run this?\n${codeBlock(code, "sh")}`;
    expect(shownByTelegram(card)).toBe(`Run this?\n${code}`);

    const html = splitMarkdown(card, { ...limit, max: limit.max + 40 }).map((piece) =>
      renderMarkdown(piece, telegramHtml),
    );
    const blocks = html.join("").match(/<pre>.*?<\/pre>/gs);
    expect(blocks.map(parseTelegramHtml).join("").replace(/\s/g, "")).toBe(code.replace(/\s/g, ""));
  });
  fc.assert(property, RUNS);
});
