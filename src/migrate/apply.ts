import { lstatSync } from "node:fs";
import { join, relative } from "node:path";
import { isWithin } from "../access/policy/paths.ts";
import { createHome, type Home } from "../config/home.ts";
import { messageOf } from "../core/errors.ts";
import { writeFileAtomically } from "../core/files.ts";
import { plural } from "../core/text.ts";
import { parseSchedule } from "../schedule/when/parse.ts";
import type { Store } from "../store/store.ts";
import { ConfigDraft } from "./config-draft.ts";
import { type Entry, Plan, Secret } from "./plan.ts";
import { at, object, readData, text } from "./read.ts";
import { writeCopy } from "./workspace.ts";

export interface Options {
  dryRun?: boolean;
  activate?: boolean;
}

/** One run of an import. It remembers what came in, so that a later run brings back nothing that was since removed. */
export class Migration {
  readonly plan: Plan;
  readonly imported: string[] = [];
  readonly activated: string[] = [];
  readonly #home: Home;
  readonly #options: Options;
  readonly #draft: ConfigDraft;
  readonly #ledgerFile: string;
  readonly #ledgers: Record<string, unknown>;
  readonly #done: Record<string, unknown>;

  constructor(home: Home, source: string, folder: string, options: Options) {
    this.#home = home;
    this.#options = options;
    this.#draft = new ConfigDraft(home, { savesSecrets: !options.dryRun });
    this.#ledgerFile = join(home.folder, "imported.json");
    this.#ledgers = object(readData(this.#ledgerFile));
    this.#done = object(this.#ledgers[`${source} ${folder}`]);
    this.#ledgers[`${source} ${folder}`] = this.#done;
    const { isNew, owners } = this.#draft;
    const isTaken = (path: string[]) => this.#draft.has(path) && !this.#done[path.join(".")];
    this.plan = new Plan(source, folder, { home, isNew, owners, isTaken });
  }

  /** What is switched off until the source has been stopped. */
  get waiting(): string[] {
    return Object.keys(this.#done).filter((key) => this.#done[key] === "waiting" && this.#draft.has(key.split(".")));
  }

  /** WhatsApp's keys change with every message, so they are copied only from a source that has stopped. */
  get newRecords() {
    return this.plan.records.filter(({ id }) => !this.#done[id] && (id !== "whatsapp" || this.#options.activate));
  }

  /** The config comes last, so that a running gateway finds each workspace complete. */
  async apply(store: Store | undefined): Promise<void> {
    if (!this.#options.dryRun) createHome(this.#home);
    for (const entry of this.plan.entries) {
      await this.#addEntry(entry).catch((error) => this.plan.leave(entry.path.join("."), messageOf(error)));
    }
    const changesConfig = this.imported.length + this.activated.length > 0;
    this.#copyFiles();
    this.#addRecords(store);
    if (this.#options.dryRun) return;
    if (changesConfig) this.#draft.save();
    if (this.imported.length + this.activated.length === 0) return;
    writeFileAtomically(this.#ledgerFile, `${JSON.stringify(this.#ledgers, null, 2)}\n`);
  }

  async #addEntry({ path, value, waits }: Entry): Promise<void> {
    const key = path.join(".");
    if (!this.#done[key]) {
      if (this.#draft.has(path)) throw new Error("Your config has this already, and yours was kept.");
      const token = at(value, "token");
      if (token instanceof Secret && this.#draft.holdsSecret(token.value))
        throw new Error("This bot is set up already.");
      const schedule = path[0] === "crons" && text(at(value, "schedule"));
      if (schedule) await parseSchedule(schedule, Date.now(), text(at(value, "timezone")));
      this.#draft.set(path, value, this.plan.source);
      this.#done[key] = waits ? "waiting" : "done";
      this.imported.push(key);
    }
    if (this.#options.activate && this.#done[key] === "waiting" && this.#draft.has(path)) {
      this.#draft.set([...path, "enabled"], true, this.plan.source);
      this.#done[key] = "done";
      this.activated.push(key);
    }
  }

  #copyFiles(): void {
    const counts = new Map<string, number>();
    const planned = new Set<string>();
    const isCopied = (path: string) =>
      this.plan.workspaces.some(({ copiedFrom }) => copiedFrom && isWithin(copiedFrom, path));
    for (const { what, copies } of this.plan.files) {
      for (const copy of copies) {
        const key = `file ${relative(this.#home.folder, copy.to)}`;
        if (this.#done[key] || planned.has(key)) continue;
        planned.add(key);
        this.plan.attempt(copy.to, () => {
          if (lstatSync(copy.to, { throwIfNoEntry: false }))
            throw new Error("A file is there already, and it was kept.");
          if (!this.#options.dryRun) writeCopy(copy, isCopied);
          this.#done[key] = "done";
          counts.set(what, (counts.get(what) ?? 0) + 1);
        });
      }
    }
    for (const [what, count] of counts) this.imported.push(`${plural(count, "file")} of ${what}`);
  }

  #addRecords(store: Store | undefined): void {
    const counts = new Map<string, number>();
    for (const { id, noun, write } of this.newRecords) {
      this.plan.attempt(`A ${noun}`, () => {
        if (store) write(store);
        this.#done[id] = "done";
        counts.set(noun, (counts.get(noun) ?? 0) + 1);
      });
    }
    for (const [noun, count] of counts) this.imported.push(plural(count, noun));
  }
}
