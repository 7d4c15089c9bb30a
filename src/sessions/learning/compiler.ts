import { principalOf } from "../../access/users.ts";
import { cutCleanly } from "../../context/budget.ts";
import { UserError } from "../../core/errors.ts";
import { listField } from "../../core/front-matter.ts";
import type { Principal } from "../../core/principal.ts";
import { asData, clip, oneLine } from "../../core/text.ts";
import { hasEnded, type Turn } from "../../core/turn.ts";
import type { Knowledge } from "../../knowledge/index.ts";
import type { Schema } from "../../store/store.ts";
import type { Pipeline } from "../index.ts";
import { privateScope } from "../scope.ts";
import type { Journal, Pile } from "./journal.ts";

export const compilerSchema: Schema = {
  name: "wiki_runs",
  steps: [
    `CREATE TABLE wiki_runs (
      turnId TEXT PRIMARY KEY,
      scope TEXT NOT NULL,
      agent TEXT NOT NULL,
      throughId INTEGER NOT NULL,
      given TEXT NOT NULL,
      atMs INTEGER NOT NULL,
      state TEXT NOT NULL DEFAULT 'open'
    ) STRICT`,
  ],
};

const HOUR_MS = 3_600_000;
const TIME_LIMIT_SECONDS = 600;
const MAX_ARTICLES = 20;
const MAX_SOURCES = 50;
const MAX_ENTRY_CHARS = 4000;
const ENTRY_SHARE = 0.7;
const ARTICLE = /<article title="([^"\n]{1,200})">(.*?)<\/article>/gs;

const REQUEST = `Compile the conversations above into wiki articles: lasting facts, decisions and ways of doing things, one subject each.
Leave out small talk and secrets. Write each as <article title="Its title">Markdown</article>.
To change an article shown above, repeat its title and give its whole new text. Use no tools. If nothing is worth keeping, say so.`;

interface Run {
  turnId: string;
  scope: string;
  agent: string;
  throughId: number;
  given: string;
}

/** The archives that a run read, and the versions of the articles that it was shown. */
type Given = { sources: string[]; versions: string[] };

/**
 * Has agents turn raw entries into articles. A run sees one scope, can change nothing, and only answers: the gateway
 * files the articles in that same scope, so no model decides who may read them.
 */
export class WikiCompiler {
  readonly #parts: Pipeline;
  readonly #library: Knowledge["library"];
  readonly #journal: Journal;

  constructor(parts: Pipeline, { library }: Knowledge, journal: Journal) {
    this.#parts = parts;
    this.#library = library;
    this.#journal = journal;
  }

  /** Starts a run for each pile that is due, within the day's budget. `now` makes every pile due. */
  start({ now = false } = {}): Turn[] {
    const { store, config, log } = this.#parts;
    const { enabled, everyHours, runsPerDay } = config.current.wiki;
    if (!enabled && !now) return [];
    const dueMs = now ? Date.now() : Date.now() - everyHours * HOUR_MS;
    const count = (condition: string, ...values: (string | number)[]) =>
      store.get<{ count: number }>(`SELECT count(*) AS count FROM wiki_runs WHERE ${condition}`, ...values)?.count ?? 0;
    const started: Turn[] = [];
    for (const pile of this.#journal.piles()) {
      if (pile.oldestAtMs > dueMs || !config.current.agents.has(pile.agent)) continue;
      if (count("atMs > ?", Date.now() - 24 * HOUR_MS) >= runsPerDay) {
        if (now && started.length === 0) throw new UserError("rate_limited", "The wiki has used its `runsPerDay`.");
        break;
      }
      // A run that failed waits a whole period, so that one broken agent does not use up the budget.
      const holdsBack = "scope = ? AND agent = ? AND (state = 'open' OR (state = 'failed' AND atMs > ?))";
      if (count(holdsBack, pile.scope, pile.agent, dueMs) > 0) continue;
      try {
        started.push(...this.#run(pile));
      } catch (error) {
        if (!(error instanceof UserError) || (now && started.length === 0)) throw error;
        log.debug({ err: error }, "The wiki was not compiled");
      }
    }
    return started;
  }

  /** Files the answers of the runs that have ended. */
  collect(): void {
    const { store, turnRecords, log } = this.#parts;
    for (const run of store.all<Run>("SELECT * FROM wiki_runs WHERE state = 'open'")) {
      const turn = turnRecords.get(run.turnId);
      if (turn && !hasEnded(turn)) continue;
      let state = "failed";
      try {
        if (turn?.state === "done") {
          this.#file(run, turn.response ?? "");
          this.#journal.markCompiled(run, run.throughId);
          state = "done";
        }
      } catch (error) {
        log.error({ err: error }, "The wiki's articles could not be saved");
      }
      store.run("UPDATE wiki_runs SET state = ? WHERE turnId = ?", state, run.turnId);
    }
  }

  moveScope(from: string, to: string): void {
    this.#parts.store.run("UPDATE wiki_runs SET scope = ? WHERE scope = ?", to, from);
  }

  prune(beforeMs: number): void {
    const { store, sessions, turnRecords } = this.#parts;
    const sql = "DELETE FROM wiki_runs WHERE atMs < ? AND state != 'open' RETURNING turnId";
    store.transaction(() => {
      for (const { turnId } of store.all<Pick<Run, "turnId">>(sql, beforeMs)) {
        sessions.discardUnattended(turnRecords.get(turnId)?.sessionId ?? "");
      }
    });
  }

  #run(pile: Pile): Turn[] {
    const { store, sessions, intake } = this.#parts;
    const { scope, agent } = pile;
    const { instructions, throughId, given } = this.#material(pile);
    if (throughId === undefined) return [];
    const sender = this.#senderFor(scope);
    return store.transaction(() => {
      const turn = intake.submit({
        session: sessions.create(privateScope(sender.id), { agent }),
        sender,
        text: "Compile the wiki.",
        plain: true,
        origin: { source: "wiki", instructions, unattended: true, oneShot: true, totalSeconds: TIME_LIMIT_SECONDS },
      });
      const sql = "INSERT INTO wiki_runs (turnId, scope, agent, throughId, given, atMs) VALUES (?, ?, ?, ?, ?, ?)";
      store.run(sql, turn.id, scope, agent, throughId, JSON.stringify(given), Date.now());
      return [turn];
    });
  }

  /** A sender of its own for each scope, so that no search from one run reaches a person's history or another run's. */
  #senderFor(scope: string): Principal {
    const user = scope.startsWith("user:")
      ? principalOf(this.#parts.config.current, scope.slice("user:".length))
      : undefined;
    const trusted = user?.trusted ?? false;
    return { id: `wiki:${scope}`, role: "guest", trusted, maxMode: "restricted", pin: user?.pin };
  }

  #material(pile: Pile): { instructions: string; throughId?: number; given: Given } {
    const budgetChars = this.#parts.config.current.wiki.tokensPerRun * 4 - REQUEST.length;
    const sources = new Set<string>();
    let entries = "";
    let throughId: number | undefined;
    for (const entry of this.#journal.entriesOf(pile)) {
      const text = `${cutCleanly(this.#journal.render(entry), Math.min(MAX_ENTRY_CHARS, budgetChars / 2))}\n`;
      if (entries.length + text.length > budgetChars * ENTRY_SHARE) break;
      entries += text;
      throughId = entry.id;
      sources.add(entry.file ?? "");
    }

    const versions: string[] = [];
    let articles = "";
    for (const note of this.#library.relevantTo(entries, {
      kinds: ["wiki"],
      audiences: [pile.scope],
      limit: MAX_ARTICLES,
    })) {
      const text = `# ${note.title}\n${note.body}\n\n`;
      if (entries.length + articles.length + text.length > budgetChars) continue;
      articles += text;
      versions.push(note.version);
    }
    const parts = [articles && asData("existing articles", articles), asData("conversations", entries), REQUEST];
    return { instructions: parts.filter(Boolean).join("\n"), throughId, given: { sources: [...sources], versions } };
  }

  #file({ scope, given }: Run, answer: string): void {
    const { sources, versions }: Given = JSON.parse(given);
    for (const [, rawTitle = "", rawBody = ""] of [...answer.matchAll(ARTICLE)].slice(0, MAX_ARTICLES)) {
      const title = clip(oneLine(rawTitle), 200);
      const text = rawBody.trim();
      if (!title || !text) continue;
      const note = this.#library.titled("wiki", scope, title);
      if (!note) {
        this.#library.create({ kind: "wiki", scope, fields: { title, access: "private", sources }, body: text });
        continue;
      }
      // Only a text that the agent has seen may be replaced. Any other, such as one edited meanwhile, is added to.
      const kept = versions.includes(note.version) ? "" : note.body;
      const body = kept.includes(text) ? kept : `${kept}\n\n${text}`;
      const allSources = [...new Set([...listField(note.fields, "sources"), ...sources])].slice(-MAX_SOURCES);
      this.#library.update(note, note.version, { scope, fields: { sources: allSources }, body });
    }
  }
}
