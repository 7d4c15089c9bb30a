/** What a reader sees of a message, its code blocks, and the mentions in it. Slack reads `<…>` even inside code. */
export function readSlackMarkup(mrkdwn: string) {
  const mentions = mrkdwn.match(/<[@!#][^>]*>/g) ?? [];
  const readable = (text) =>
    text.replaceAll("\u200b", "").replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
  const blocks = [];
  const text = mrkdwn.replace(/```\n?(.*?)\n?```|<([^<>|]*)\|?([^<>]*)>/gs, (_piece, block, target, label) => {
    if (block !== undefined) blocks.push(readable(block));
    return block ?? `${label} (${target})`;
  });
  return { text: readable(text), blocks, mentions };
}
