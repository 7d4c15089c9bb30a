import type { Dialect } from "../markdown/dialect.ts";
import { between, quoteLines, separateBackticks, ZERO_WIDTH_SPACE } from "../markdown/marks.ts";

/** Every mention is written between angle brackets, so this also defuses `<!channel>`. */
function escapeText(text: string): string {
  return separateBackticks(text, 3).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

const fenced = (code: string) => `\`\`\`\n${escapeText(code)}\n\`\`\``;

export const slackMrkdwn: Dialect = {
  // Slack has no escape for a backtick. This at least keeps it from joining others into a fence.
  text: (text) => escapeText(text).replaceAll("`", `${ZERO_WIDTH_SPACE}\`${ZERO_WIDTH_SPACE}`),
  bold: between("*"),
  italic: between("_"),
  strike: between("~"),
  code: (code) => (code.includes("`") ? `\n${fenced(code)}\n` : `\`${escapeText(code)}\``),
  codeBlock: fenced,
  link: (inner, href) => `<${escapeText(href.replace(/[\s|`]/g, encodeURIComponent))}|${inner.replaceAll("\n", " ")}>`,
  quote: quoteLines,
};
