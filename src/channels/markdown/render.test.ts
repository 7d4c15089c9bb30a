import { expect, test } from "vitest";
import { escapeMarkdown } from "../../core/markdown.ts";
import { telegramHtml } from "../telegram/dialect.ts";
import { plainText } from "./dialect.ts";
import { renderMarkdown } from "./render.ts";

test.each([
  ["# Title **bold**\ntext", "<b>Title bold</b>\ntext"],
  ["**a _b_** ~~c~~ ~/x and ~/y~", "<b>a <i>b</i></b> <s>c</s> ~/x and ~/y~"],
  ["**run `ls` now**", "<b>run </b><code>ls</code><b> now</b>"],
  ["<b>x</b> &lt; `&lt;` <!-- y -->", "&lt;b&gt;x&lt;/b&gt; &lt; <code>&amp;lt;</code> &lt;!-- y --&gt;"],
  ['[`a`](https://example.com/?a=1&b="2")', '<a href="https://example.com/?a=1&amp;b=&quot;2&quot;">a</a>'],
  ["[a](javascript:b) [c](tg://user?id=1)", "a (javascript:b) c (tg://user?id=1)"],
  ["[app](http://localhost:3000)", "app (http://localhost:3000)"],
  ["![plot](https://example.com/a.png)", '<a href="https://example.com/a.png">plot</a>'],
  ["see [1]\n\n[1]: https://example.com/a_b_", "see [1]\n\n[1]: https://example.com/a_b_"],
  ["> a\n> > b", "<blockquote>a\nb</blockquote>"],
  ["3. a\n   - b\n     c\n   - [x] d\n7. e", "3. a\n   ◦ b\n      c\n   ☑ d\n7. e"],
  ["- run\n  ```sh\n  a\n    b\n  ```", '• run\n<pre><code class="language-sh">a\n  b</code></pre>'],
  ['```"><b>\nx\n```', '"&gt;&lt;b&gt;\n<pre>x</pre>'],
  ["|a|n|\n|-|-:|\n|one|1|\n|two|22|", "<pre>a     n\n───  ──\none   1\ntwo  22</pre>"],
  [`|a|b|\n|-|-|\n|1|${"x".repeat(40)}|`, `<b>a</b>: 1\n<b>b</b>: ${"x".repeat(40)}`],
  ["|a|\n|-|\n|1|extra|", "|a|\n|-|\n|1|extra|"],
  ["half **bold and `code", "half **bold and `code"],
  ["```js\nlet a", '<pre><code class="language-js">let a</code></pre>'],
  ["```js\n", "```js"],
])("%j in Telegram's HTML", (markdown, html) => {
  expect(renderMarkdown(markdown, telegramHtml)).toBe(html);
});

test("plain text keeps addresses and quotes", () => {
  expect(renderMarkdown("> **a**\n> [b](https://example.com)", plainText)).toBe("> a\n> b (https://example.com)");
});

test("escaped text reads as it was written", () => {
  const text = "*a* _b_ [c](d) <e> `f` &amp; &#65; \\ ~~g~~ https://example.com/a_b?c=1&d=2#e a_b@example.com";
  expect(renderMarkdown(escapeMarkdown(text), plainText)).toBe(text);
});
