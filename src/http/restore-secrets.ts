import { HIDDEN, type Redactor } from "../config/secrets.ts";
import { UserError } from "../core/errors.ts";

/** Replies hide the gateway's secrets, so an edit of a stored text comes back without them. This puts them back. */
export function restoreSecrets(redactor: Redactor, edited: string, stored: string): string {
  if (!edited.includes(HIDDEN) || redactor.hide(stored) === stored) return edited;
  const storedLines = stored.split(/\r?\n/);
  const editedLines = edited.split(/\r?\n/);
  const restored = editedLines.map((line, index) => {
    if (!line.includes(HIDDEN)) return line;
    const originals = storedLines.filter((original) => redactor.hide(original) === line);
    const countIn = (lines: string[]) => lines.filter((other) => other === line).length;
    // Lines that look alike are told apart by their order, so none of them may have come or gone.
    if (originals.length === countIn(editedLines)) return originals[countIn(editedLines.slice(0, index))];
    const fix = `Leave the lines with ${HIDDEN} as they were, or write something else in its place.`;
    throw new UserError("conflict", `Line ${index + 1} hides a secret that saving would lose. ${fix}`);
  });
  return restored.join("\n");
}
