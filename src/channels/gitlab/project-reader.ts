import { stripVTControlCharacters } from "node:util";
import type { GitLabSettings } from "../../config/schema/gitlab.ts";
import type { Place } from "../../core/address.ts";
import { UserError } from "../../core/errors.ts";
import { isSecretPath } from "../../core/secret-files.ts";
import { asData } from "../../core/text.ts";
import type { RestApi } from "../rest.ts";
import { gitlabApi, itemAt, type Note } from "./api.ts";

const PAGE_CHARS = 30_000;
/** A merge request's diffs come no more at a time, whatever is asked for. */
const ITEMS_PER_PAGE = 30;
const MAX_LIST_PAGES = 70;
const MAX_FILE_CHARS = 10_000_000;

interface FileDiff {
  old_path: string;
  new_path: string;
  diff: string;
}

function pageOf(label: string, text: string, page: number, fromEnd = false): string {
  const pages = Math.max(1, Math.ceil(text.length / PAGE_CHARS));
  if (page > pages) throw new UserError("invalid", `The last page is ${pages}.`);
  const start = fromEnd ? text.length - page * PAGE_CHARS : (page - 1) * PAGE_CHARS;
  const shown = text.slice(Math.max(0, start), start + PAGE_CHARS).toWellFormed();
  return `${asData(label, shown)}\nPage ${page} of ${pages}.`;
}

/** Reads one item and its project. No input names a project, so none can lead out of it. */
export class ProjectReader {
  readonly #api: RestApi;
  readonly #item: ReturnType<typeof itemAt>;

  constructor(settings: GitLabSettings, place: Place) {
    this.#api = gitlabApi(settings);
    this.#item = itemAt(place);
  }

  async diff(page: number): Promise<string> {
    const { kind, path } = this.#item;
    if (kind === "issues") throw new UserError("invalid", "An issue has no diff.");
    const files = await this.#list<FileDiff>(`${path}/${kind === "commits" ? "diff" : "diffs"}`);
    const shown = files.map(({ old_path: from, new_path: to, diff }) => {
      const isSecret = isSecretPath(from) || isSecretPath(to);
      return `--- ${from}\n+++ ${to}\n${isSecret ? "(may hold secrets)" : diff || "(no changed text, or too large)"}`;
    });
    return pageOf("the diff", shown.join("\n"), page);
  }

  async file(name: string, page: number): Promise<string> {
    const { kind, id, path, project } = this.#item;
    const parts = name.split("/").filter((part) => part && part !== ".");
    if (parts.length === 0 || parts.includes(".."))
      throw new UserError("invalid", "Give a path inside the repository.");
    if (isSecretPath(parts.join("/"))) throw new UserError("forbidden", "This file may hold secrets.");
    let ref = kind === "commits" ? id : "HEAD";
    if (kind === "merge_requests") ref = (await this.#api.json<{ sha: string }>("GET", path)).sha;
    const text = await this.#text(
      `${project}/repository/files/${encodeURIComponent(parts.join("/"))}/raw?ref=${ref}`,
      false,
    );
    if (text.includes("\0")) throw new UserError("invalid", "This is not a text file.");
    return pageOf("a file in the repository", text, page);
  }

  /** Internal notes are left out where the answer will be public. */
  async discussions(page: number): Promise<string> {
    const { path, isInternal } = this.#item;
    const [item, threads] = await Promise.all([
      this.#api.json<{ title: string; description?: string | null }>("GET", path),
      this.#list<{ notes: Note[] }>(`${path}/discussions`),
    ]);
    const isShown = (note: Note) => !note.system && (isInternal || !(note.internal || note.confidential));
    const lineOf = ({ author, position, body }: Note) =>
      `${author.username}${position ? ` on ${position.new_path}:${position.new_line ?? ""}` : ""}: ${body}`;
    const shown = threads.map(({ notes }) => notes.filter(isShown).map(lineOf).join("\n"));
    return pageOf("the discussions", [item.title, item.description, ...shown].filter(Boolean).join("\n\n"), page);
  }

  async jobLog(jobId: number, page: number): Promise<string> {
    const log = await this.#text(`${this.#item.project}/jobs/${jobId}/trace`, true);
    return pageOf("a job's log", stripVTControlCharacters(log), page, true);
  }

  async #list<Entry>(path: string): Promise<Entry[]> {
    const entries: Entry[] = [];
    for (let page = 1; page <= MAX_LIST_PAGES; page++) {
      const response = await this.#api.request("GET", `${path}?per_page=${ITEMS_PER_PAGE}&page=${page}`);
      entries.push(...((await response.json()) as Entry[]));
      // A short page is not the last: GitLab cuts pages first, and then takes out what we may not see.
      if (!response.headers.get("x-next-page")) return entries;
    }
    throw new UserError("too_large", `There are ${entries.length} or more entries, too many to read.`);
  }

  async #text(path: string, keepsEnd: boolean): Promise<string> {
    const { body } = await this.#api.request("GET", path);
    let text = "";
    for await (const piece of body?.pipeThrough(new TextDecoderStream()) ?? []) {
      text += piece;
      if (text.length <= MAX_FILE_CHARS) continue;
      if (!keepsEnd) throw new UserError("too_large", "This file is larger than 10 MB.");
      text = text.slice(-MAX_FILE_CHARS / 2);
    }
    return text;
  }
}
