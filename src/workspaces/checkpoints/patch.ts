// A checkpoint's changes, line by line.
import { isSecretPath } from "../../core/secret-files.ts";
import type { Change } from "./changes.ts";
import type { Checkpoint } from "./records.ts";
import type { Snapshots } from "./snapshots.ts";

const MAX_FILES = 500;
const MAX_FILE_LINES = 10_000;
const MAX_FILE_CHARS = 1_000_000;
const MAX_TOTAL_CHARS = 5_000_000;
const NO_BLOB = "0".repeat(40);

export interface FilePatch extends Change {
  /** The hunks in unified form. */
  hunks: string;
  /** Why there are none. */
  hidden?: "secret" | "binary" | "large";
}

function whyHidden(change: Change, index: number): FilePatch["hidden"] {
  if (isSecretPath(change.path)) return "secret";
  if (change.isBinary) return "binary";
  return index >= MAX_FILES || change.added + change.removed > MAX_FILE_LINES ? "large" : undefined;
}

/** Keyed by the two blobs, which unlike file names need no unquoting. */
function hunksByBlobs(patch: string): Map<string, string> {
  const sections = patch.replace(/\n$/, "").split("\ndiff --git ");
  return new Map(
    sections.map((section) => {
      const start = section.indexOf("\n@@ ");
      return [/\nindex (\w+\.\.\w+)/.exec(section)?.[1] ?? "", start === -1 ? "" : section.slice(start + 1)];
    }),
  );
}

export async function patchesOf(snapshots: Snapshots, { before, after, changes }: Checkpoint): Promise<FilePatch[]> {
  const paths = changes.filter((change, index) => !whyHidden(change, index)).map(({ path }) => path);
  const args = ["diff-tree", "-r", "-p", "--full-index", before, after ?? before, "--", ...paths];
  const found = hunksByBlobs(paths.length > 0 ? await snapshots.git(args, { cwd: snapshots.gitFolder }) : "");
  let roomChars = MAX_TOTAL_CHARS;
  return changes.map((change, index) => {
    const hidden = whyHidden(change, index);
    if (hidden) return { ...change, hunks: "", hidden };
    const [from, to] = [change.before?.blob ?? NO_BLOB, change.after?.blob ?? NO_BLOB];
    // Git shows a file that became a link as one removal and one addition.
    const halves = [found.get(`${from}..${NO_BLOB}`), found.get(`${NO_BLOB}..${to}`)];
    const hunks = found.get(`${from}..${to}`) ?? halves.filter(Boolean).join("\n");
    if (hunks.length > Math.min(MAX_FILE_CHARS, roomChars)) return { ...change, hunks: "", hidden: "large" };
    roomChars -= hunks.length;
    return { ...change, hunks };
  });
}

const REASONS = { secret: "may hold secrets", binary: "binary", large: "too large" };

export function unifiedDiff(patches: FilePatch[]): string {
  const quote = (name: string) => (/["\\\p{Cc}]/u.test(name) ? JSON.stringify(name) : name);
  const sections = patches.map(({ path, before, after, hunks, hidden }) => {
    const from = before ? quote(`a/${path}`) : "/dev/null";
    const to = after ? quote(`b/${path}`) : "/dev/null";
    const withoutLines = before && after ? `Mode ${before.mode} became ${after.mode}.` : "An empty file.";
    return `--- ${from}\n+++ ${to}\n${hidden ? `Not shown: ${REASONS[hidden]}.` : hunks || withoutLines}`;
  });
  return sections.join("\n");
}
