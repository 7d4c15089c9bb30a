// Markdown files that people and agents both edit.
import { mkdirSync, statSync } from "node:fs";
import { basename, dirname, join, relative } from "node:path";
import { isWithin, realPath } from "../access/policy/paths.ts";
import { Territory } from "../access/policy/territory.ts";
import { UserError } from "../core/errors.ts";
import { fileStamp, replaceFile } from "../core/files.ts";
import { spellingIn } from "../core/folders.ts";
import { digest } from "../core/ids.ts";
import { readPinnedText, withPinnedFolder } from "../core/pinned.ts";
import { resolveSendable } from "../workspaces/sendable.ts";

export const MAX_DOCUMENT_BYTES = 1_000_000;
const MAX_CACHED_FILES = 5000;
const MAX_CACHED_CHARS = 16_000_000;

/** A file, and the folder that it must stay inside once links are followed. */
export interface Place {
  root: string;
  file: string;
}

/** A file's text: empty if there is none, or if it has a problem. The same object for as long as the file is unchanged. */
export interface Document {
  text: string;
  problem?: string;
}

const MISSING: Document = { text: "" };

/** Does the work once for each version of a file, rather than once for each turn. */
export function perDocument<Result>(work: (document: Document) => Result): (document: Document) => Result {
  const results = new WeakMap<Document, Result>();
  return (document) => {
    const result = results.get(document) ?? work(document);
    results.set(document, result);
    return result;
  };
}

export function versionOf(text: string): string {
  return digest(text).slice(0, 16);
}

export function requireVersion(current: string, given: string): void {
  if (current === given) return;
  throw new UserError("conflict", "It has changed since you read it. Read it again, and redo your edit.");
}

/** The place of a file in whichever letter case it has been saved. */
export function placeOf(root: string, file: string): Place {
  const spelled = file.split("/").reduce((path, name) => join(path, spellingIn(join(root, path), name) ?? name), "");
  return { root, file: spelled };
}

export class Documents {
  readonly #home: string;
  readonly #sandboxedWorkspaces: () => string[];
  readonly #cache = new Map<string, { stamp: string; document: Document }>();
  #cachedChars = 0;

  constructor(homeFolder: string, sandboxedWorkspaces: () => string[] = () => []) {
    this.#sandboxedWorkspaces = sandboxedWorkspaces;
    this.#home = homeFolder;
  }

  /** Empty if there is no such file. One that leads to a secret, or out of its root, throws a `UserError`. */
  read(place: Place): string {
    return this.#current(place).text;
  }

  readUncached(place: Place): string {
    const { root, file } = this.#anchored(place);
    let real: string;
    try {
      real = resolveSendable(file, { workspace: root, home: this.#home });
    } catch (cause) {
      throw new UserError("forbidden", `${file} is not a plain file inside its folder, or may hold secrets.`, {
        cause,
      });
    }
    if (statSync(real).size > MAX_DOCUMENT_BYTES) throw new UserError("too_large", `${file} is larger than 1 MB.`);
    return readPinnedText(real).replace(/\r\n?/g, "\n");
  }

  /** For a prompt, which goes on without a file that cannot be read. */
  tryRead(place: Place): Document {
    try {
      return this.#current(place);
    } catch (error) {
      return { text: "", problem: error instanceof UserError ? error.message : `${place.file} cannot be read.` };
    }
  }

  /** `version` is that of the text which the edit began from. */
  save(given: Place, text: string, version: string): void {
    const place = this.#anchored(given);
    if (Buffer.byteLength(text) > MAX_DOCUMENT_BYTES) throw new UserError("too_large", "The text is larger than 1 MB.");
    mkdirSync(place.root, { recursive: true, mode: 0o700 });
    const territory = new Territory({ workspace: place.root, home: this.#home });
    const real = realPath(place.file, territory.workspace);
    const objection = territory.objection("read", place.file);
    if (objection) throw new UserError("forbidden", objection);
    if (!isWithin(territory.workspace, real))
      throw new UserError("forbidden", `${place.file} leads out of its folder.`);
    requireVersion(versionOf(this.read(place)), version);
    mkdirSync(dirname(real), { recursive: true });
    withPinnedFolder(dirname(real), (folder) => replaceFile(join(folder, basename(real)), text));
  }

  /** One `stat`, unless the file has changed. */
  #current(place: Place): Document {
    const stamp = fileStamp(join(place.root, place.file));
    if (!stamp) return MISSING;
    const key = `${place.root}\0${place.file}`;
    const cached = this.#cache.get(key);
    if (cached?.stamp === stamp) return cached.document;

    const document = { text: this.readUncached(place) };
    if (this.#cache.size >= MAX_CACHED_FILES || this.#cachedChars > MAX_CACHED_CHARS) {
      this.#cache.clear();
      this.#cachedChars = 0;
    }
    this.#cache.set(key, { stamp, document });
    this.#cachedChars += document.text.length;
    return document;
  }

  /** A sandboxed agent can make any folder in its workspace a link, so only the workspace itself can be a root. */
  #anchored(place: Place): Place {
    const root = this.#sandboxedWorkspaces().find((workspace) => isWithin(workspace, place.root));
    const isGateways = isWithin(this.#home, place.root) && root !== undefined && isWithin(root, this.#home);
    return root && !isGateways ? { root, file: relative(root, join(place.root, place.file)) } : place;
  }
}
