/** What a reader sees of a message's rich text, and its code blocks. Mentions are in its summary, or in other elements. */
export function readSlackMessage({ text: summary = "", blocks }) {
  const parts = blocks?.[0]?.elements ?? [];
  const shown = ({ type, text, url }) => (type === "link" && text ? `${text} (${url})` : (text ?? url));
  const textOf = (part) => part.elements.map(shown).join("");
  const others = parts.flatMap((part) => part.elements).filter(({ type }) => type !== "text" && type !== "link");
  return {
    text: parts.map((part) => textOf(part).replace(/\n$/, "")).join("\n"),
    blocks: parts.filter(({ type }) => type === "rich_text_preformatted").map(textOf),
    mentions: [...(summary.match(/<[@!#][^>]*>/g) ?? []), ...others],
  };
}
