import { type Dialect, escapeHtml } from "../markdown/dialect.ts";

/** Telegram drops other links (`localhost`, `mailto:`) without a word, so their address is written out. */
const LINKABLE = /^https?:\/\/[\w-]+(\.[\w-]+)+(:\d+)?([/?#]\S*)?$/i;

export const telegramHtml: Dialect = {
  text: escapeHtml,
  bold: (inner) => `<b>${inner}</b>`,
  italic: (inner) => `<i>${inner}</i>`,
  strike: (inner) => `<s>${inner}</s>`,
  code: (code) => `<code>${escapeHtml(code)}</code>`,
  codeBlock(code, language) {
    if (!language) return `<pre>${escapeHtml(code)}</pre>`;
    return `<pre><code class="language-${language}">${escapeHtml(code)}</code></pre>`;
  },
  link(inner, href) {
    if (!LINKABLE.test(href)) return `${inner} (${escapeHtml(href)})`;
    return `<a href="${escapeHtml(href).replaceAll('"', "&quot;")}">${inner}</a>`;
  },
  quote: (inner) => `<blockquote>${inner}</blockquote>`,
};
