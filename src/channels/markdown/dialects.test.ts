import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readDiscordMarkup } from "../../../tests/support/fake-discord/markup.ts";
import { readSlackMessage } from "../../../tests/support/fake-slack/markup.ts";
import { faultIn } from "../../../tests/support/fake-slack/methods.ts";
import { markdownWith, propertyRuns, wordsIn } from "../../../tests/support/markdown-samples.ts";
import { codeBlock } from "../../core/markdown.ts";
import { discordMarkdown } from "../discord/dialect.ts";
import { split as splitForDiscord } from "../discord/sender.ts";
import { richTextOf } from "../slack/rich-text.ts";
import { bodyOf, split as splitForSlack } from "../slack/sender.ts";
import { renderMarkdown } from "./render.ts";

const markdowns = markdownWith([
  ...["@everyone", "@here", "everyone", "<!channel>", "<@1001>", "<@&77>", "<#50>", "!here>", "@1001>", "](<!here>) "],
  ...["https://example.com/a_b ", "filler <&> ".repeat(90), "**a**_b_".repeat(40)],
]);
const squeezed = (text: string) => text.replace(/\s/g, "");

function shownByDiscord(piece: string) {
  const message = renderMarkdown(piece, discordMarkdown);
  expect(message.length).toBeLessThanOrEqual(2000);
  expect(message.trim()).not.toBe("");
  return readDiscordMarkup(message);
}

function shownBySlack(piece: string) {
  const body = bodyOf({ markdown: piece, idempotencyKey: "1" });
  expect(faultIn({ ...body, blocks: JSON.stringify(body.blocks) })).toBeUndefined();
  return readSlackMessage(body);
}

describe.each([
  { name: "Discord", split: splitForDiscord, show: shownByDiscord },
  { name: "Slack", split: splitForSlack, show: shownBySlack },
])("$name", ({ split, show }) => {
  test("any Markdown goes in messages that fit, show every word and mention nobody", () => {
    const property = fc.property(markdowns, (markdown) => {
      const messages = split(markdown).map(show);
      expect(messages.flatMap(({ mentions }) => mentions)).toEqual([]);
      expect(messages.every(({ text }) => text.isWellFormed())).toBe(true);
      expect(wordsIn(messages.map(({ text }) => text).join(""))).toEqual(wordsIn(markdown));
    });
    fc.assert(property, propertyRuns(2000, 150));
  });

  test("a code block stays code, whatever it holds and wherever it is cut", () => {
    const property = fc.property(markdowns, (text) => {
      const blocks = split(`Run this?\n${codeBlock(`$ ${text}`, "sh")}`).flatMap((piece) => show(piece).blocks);
      expect(squeezed(blocks.join(""))).toBe(squeezed(`$ ${text}`));
    });
    fc.assert(property, propertyRuns(2000, 150));
  });
});

test.each([
  ["**a `b` c** _d_ ~~e~~", "**a** `b` **c** *d* ~~e~~"],
  ["[a](https://example.com/?b&c)", "[a](<https://example.com/?b&c>)"],
  ["a_b https://example.com/a_b", "a\\_b https://example.com/a_b"],
  ["\\@everyone @every[one]() @types", "@\u200beveryone @\u200beveryone @types"],
  ["# a\n> b", "**a**\n> b"],
])("%j is written for Discord as %j", (markdown, written) => {
  expect(renderMarkdown(markdown, discordMarkdown)).toBe(written);
});

test("Slack gets styles, links, quotes and code as structure, which no text can forge", () => {
  const markdown = "**a _b_** `c` [d](https://e.example) https://f.example/g.\n> h\n```\n*i*\n```\n\0bold\0j";
  const text = (text, style?) => ({ type: "text", text, style });
  expect(richTextOf(markdown).elements).toEqual([
    {
      type: "rich_text_section",
      elements: [
        ...[text("a ", { bold: true }), text("b", { bold: true, italic: true }), text(" "), text("c", { code: true })],
        ...[text(" "), { type: "link", url: "https://e.example", text: "d" }],
        ...[text(" "), { type: "link", url: "https://f.example/g" }, text(".\n")],
      ],
    },
    { type: "rich_text_quote", elements: [text("h")] },
    { type: "rich_text_preformatted", elements: [text("*i*")] },
    { type: "rich_text_section", elements: [text("\ufffdbold\ufffdj")] },
  ]);
});
