// What a message brings with it, as separate pieces that can each be given a budget.
import { asData, clip } from "../core/text.ts";
import type { Origin, TurnFile } from "../core/turn.ts";

const MAX_QUOTE_CHARS = 2000;

interface Piece {
  label: "groupHistory" | "quoted" | "artifacts";
  text: string;
}

function fileLine({ name, path, sizeBytes }: TurnFile): string {
  return `${JSON.stringify(name)}, ${sizeBytes} bytes, at ${path}`;
}

export function turnPieces({ groupHistory = [], quoted, files = [], missingFiles = [] }: Origin): Piece[] {
  const pieces: Piece[] = [];
  if (groupHistory.length > 0) {
    const lines = groupHistory.map(({ author, text }) => `${JSON.stringify(author)}: ${text}`);
    pieces.push({ label: "groupHistory", text: asData("earlier messages in this group", lines.join("\n")) });
  }
  if (quoted) {
    const source = `the message replied to, by ${clip(quoted.author, 80)}`;
    pieces.push({ label: "quoted", text: asData(source, clip(quoted.text, MAX_QUOTE_CHARS)) });
  }
  const missing = missingFiles.map((name) => `${JSON.stringify(name)} could not be fetched`);
  const artifacts = [...files.map(fileLine), ...missing];
  if (artifacts.length > 0) {
    pieces.push({ label: "artifacts", text: asData("files sent with this message", artifacts.join("\n")) });
  }
  return pieces;
}
