/** The gateway's errors are plain text, but for the `code` that names a remedy. */
export function Remedy({ text }: { text: string }) {
  // biome-ignore lint/suspicious/noArrayIndexKey: the pieces of one text never move
  return text.split(/`([^`\n]+)`/).map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece));
}
