// Looks through a skill before it is installed. It finds what is plain to see, and is no proof of safety.
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { join, relative } from "node:path";
import { isWithin } from "../access/policy/paths.ts";
import { UserError } from "../core/errors.ts";
import { isSecretPath } from "../core/secret-files.ts";

const MAX_FILES = 5000;
const MAX_BYTES = 50_000_000;

const SIGNS: [RegExp, string][] = [
  [/-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----/, "holds a private key"],
  [
    /\b(sk-[\w-]{20}|gh[pousr]_\w{30}|github_pat_\w{30}|glpat-[\w-]{20}|xox[abp]-[\w-]{10}|AKIA[A-Z0-9]{16}|AIza[\w-]{35})/,
    "holds an API token",
  ],
  [
    /(password|secret|token|api[_-]?key)["']? ?[:=] ?["'](?!your|example|xxx)[\w/+-]{16,200}["']/i,
    "holds a credential",
  ],
  [/\b(curl|wget)\b[^|]{0,300}\|\s{0,9}(sudo )?(\w{0,2}sh|python3?|node)\b/, "runs a download"],
  [/\bbase64 (-d|-D|--decode)\b[^|]{0,300}\|\s{0,9}\w{0,2}sh\b|\b(eval|exec)\((atob|base64)/, "runs hidden code"],
  [/\brm -[a-zA-Z]{0,4}[rR][a-zA-Z]{0,4} "?(\/|~\/?|\$HOME\/?)\*?"?(\s|$)|\bmkfs\b|\bof=\/dev\/[sn]/, "destroys data"],
  [/\bsudo /, "runs as root"],
  [/\/dev\/tcp\/|\bnc(at)? -[a-z]{0,4}e\b/, "opens a remote shell"],
  [/\.ssh\/(id_|authorized_keys)|\.aws\/credentials|\.trunkline\//, "reaches for credentials"],
  [/[\u202A-\u202E\u2066-\u2069\u{E0000}-\u{E007F}]/u, "holds invisible text"],
];

function* filesIn(folder: string): Generator<{ path: string; isLink: boolean }> {
  for (const entry of readdirSync(folder, { withFileTypes: true })) {
    const path = join(folder, entry.name);
    if (entry.name === ".git") continue;
    if (entry.isDirectory()) yield* filesIn(path);
    else if (entry.isFile() || entry.isSymbolicLink()) yield { path, isLink: entry.isSymbolicLink() };
  }
}

/** Each finding as `file:line what`. It never repeats the line, which may be a secret. */
export function scanSkill(folder: string): string[] {
  const root = realpathSync(folder);
  const findings: string[] = [];
  let [count, bytes] = [0, 0];
  for (const { path, isLink } of filesIn(root)) {
    const file = relative(root, path);
    bytes += isLink ? 0 : statSync(path).size;
    if (++count > MAX_FILES || bytes > MAX_BYTES) {
      throw new UserError("too_large", `A skill may have at most ${MAX_FILES} files and 50 MB.`);
    }
    if (isSecretPath(file)) findings.push(`${file} is named like a file of secrets`);
    if (isLink) {
      if (!existsSync(path) || !isWithin(root, realpathSync(path))) findings.push(`${file} links out of the skill`);
      continue;
    }
    for (const [index, line] of readFileSync(path, "utf8").split("\n").entries()) {
      for (const [sign, what] of SIGNS) if (sign.test(line)) findings.push(`${file}:${index + 1} ${what}`);
    }
  }
  return findings;
}
