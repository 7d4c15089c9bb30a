const PIECE =
  /\\([^\w\s]|_)|```(?:[\w+.-]+\n)?\n?(.*?)\n?```|``(.*?[^`])``(?!`)|`(.*?[^`])`(?!`)|(@everyone|@here|<[@#][!&]?\d+>)|\*+|~~/gs;

/** What a reader sees of a message, its code blocks, and the mentions that are shown as such. */
export function readDiscordMarkup(content: string) {
  const mentions = [];
  const blocks = [];
  const text = content.replace(PIECE, (_piece, escaped, block, wideCode, code, mention) => {
    if (mention) mentions.push(mention);
    if (block !== undefined) blocks.push(block.replaceAll("\u200b", ""));
    return escaped ?? block ?? wideCode ?? code ?? mention ?? "";
  });
  return { text: text.replaceAll("\u200b", ""), blocks, mentions };
}
