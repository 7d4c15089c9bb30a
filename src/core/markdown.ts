// Everything that the gateway says is Markdown. These keep other people's text from being read as markup.
import { oneLine } from "./text.ts";

function backticksLongerThan(text: string, atLeast: number): string {
  let longest = 0;
  for (const [run] of text.matchAll(/`+/g)) longest = Math.max(longest, run.length);
  return "`".repeat(Math.max(atLeast, longest + 1));
}

export function inlineCode(text: string): string {
  const line = oneLine(text);
  const fence = backticksLongerThan(line, 1);
  const padding = fence.length > 1 ? " " : "";
  return `${fence}${padding}${line}${padding}${fence}`;
}

export function codeBlock(text: string, language = ""): string {
  const fence = backticksLongerThan(text, 3);
  return `${fence}${language}\n${text}\n${fence}`;
}

export function escapeMarkdown(text: string): string {
  return text.replace(/[\\`*_[\]<>~|#&]/g, "\\$&");
}

/** Errors are plain text, but for the `code` spans that name a remedy. */
export function errorAsMarkdown(error: string): string {
  return error
    .split(/(`[^`\n]+`)/)
    .map((part, index) => (index % 2 === 0 ? escapeMarkdown(part) : part))
    .join("");
}

/** The prose alone: a link or a mention inside code is only an example. */
export function withoutCode(markdown: string): string {
  return markdown.replace(/(`{3,}|~{3,}).*?(?:\1|$)|``[^\n]*?``|`[^`\n]*`/gs, " ");
}
