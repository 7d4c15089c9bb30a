import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readDiscordMarkup } from "../../../tests/support/fake-discord/markup.ts";
import { readSlackMarkup } from "../../../tests/support/fake-slack/markup.ts";
import { codeBlock } from "../../core/markdown.ts";
import { discordMarkdown } from "../discord/dialect.ts";
import { split as splitForDiscord } from "../discord/sender.ts";
import { slackMrkdwn } from "../slack/dialect.ts";
import { split as splitForSlack } from "../slack/sender.ts";
import { renderMarkdown } from "./render.ts";

const RUNS = { seed: 2000, numRuns: Number(process.env.PROPERTY_RUNS ?? 150) };
const FRAGMENTS = [
  ...["@everyone", "@here", "@", "everyone", "<!channel>", "<@1001>", "<@&77>", "<#50>", "&lt;", "!here>", "@1001>"],
  ...[
    "*",
    "**",
    "_",
    "~~",
    "`",
    "``",
    "```",
    "\\",
    "[",
    "]",
    "](https://example.com/a) ",
    "](<!here>) ",
    "|",
    "<",
    ">",
  ],
  ...["&", "😀", " ", ". ", "https://example.com/a_b ", "\n", "\n\n", "\n# ", "\n> ", "\n- ", "\n1. ", "\n    "],
  ...["\n```\n", "\n```js\n", "\n> ```\n", "\n~~~\n", "\n\n|a|b|\n|-|-|\n", "filler <&> ".repeat(90)],
];
/** Markup at random, around "words" that are each one distinct Han character, so that any loss shows. */
const markdowns = fc
  .array(fc.option(fc.constantFrom(...FRAGMENTS), { freq: 3 }), { maxLength: 250, size: "max" })
  .map((parts) => parts.map((part, index) => part ?? String.fromCharCode(0x4e00 + index)).join(""));
const wordsIn = (text: string) => [...new Set(text.match(/\p{Script=Han}/gu))].sort();
const squeezed = (text: string) => text.replace(/\s/g, "");

describe.each([
  { name: "Discord", dialect: discordMarkdown, split: splitForDiscord, read: readDiscordMarkup, max: 2000 },
  { name: "Slack", dialect: slackMrkdwn, split: splitForSlack, read: readSlackMarkup, max: 3000 },
])("$name", ({ dialect, split, read, max }) => {
  const messagesOf = (markdown: string) => split(markdown).map((piece) => renderMarkdown(piece, dialect));

  test("any Markdown goes in messages that fit, show every word and mention nobody", () => {
    const property = fc.property(markdowns, (markdown) => {
      const messages = messagesOf(markdown);
      for (const message of messages) {
        expect(message.length).toBeLessThanOrEqual(max);
        expect(message.trim()).not.toBe("");
        expect(message.isWellFormed()).toBe(true);
        expect(read(message).mentions).toEqual([]);
      }
      expect(wordsIn(messages.map((message) => read(message).text).join(""))).toEqual(wordsIn(markdown));
    });
    fc.assert(property, RUNS);
  });

  test("a code block stays code, whatever it holds and wherever it is cut", () => {
    const property = fc.property(markdowns, (text) => {
      const blocks = messagesOf(`Run this?\n${codeBlock(`$ ${text}`, "sh")}`).flatMap(
        (message) => read(message).blocks,
      );
      expect(squeezed(blocks.join(""))).toBe(squeezed(`$ ${text}`));
    });
    fc.assert(property, RUNS);
  });
});

test.each([
  ["**a `b` c** _d_ ~~e~~", "**a** `b` **c** *d* ~~e~~", "*a* `b` *c* _d_ ~e~"],
  ["[a](https://example.com/?b&c)", "[a](<https://example.com/?b&c>)", "<https://example.com/?b&amp;c|a>"],
  ["a_b https://example.com/a_b", "a\\_b https://example.com/a_b", "a_b https://example.com/a_b"],
  ["\\@everyone @every[one]() @types", "@\u200beveryone @\u200beveryone @types", "@everyone @everyone @types"],
  ["# a\n> b", "**a**\n> b", "*a*\n> b"],
])("%j is written as each platform's own markup", (markdown, forDiscord, forSlack) => {
  expect(renderMarkdown(markdown, discordMarkdown)).toBe(forDiscord);
  expect(renderMarkdown(markdown, slackMrkdwn)).toBe(forSlack);
});
