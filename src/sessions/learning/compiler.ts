import { principalOf } from "../../access/users.ts";
import type { Config } from "../../config/config.ts";
import { cutCleanly } from "../../context/budget.ts";
import { listField } from "../../core/front-matter.ts";
import type { Principal } from "../../core/principal.ts";
import { asData, oneLine } from "../../core/text.ts";
import type { Turn } from "../../core/turn.ts";
import type { Knowledge } from "../../knowledge/index.ts";
import { isStoreError, type Schema } from "../../store/store.ts";
import { eraseSession } from "../erase.ts";
import type { Pipeline } from "../index.ts";
import { privateScope } from "../scope.ts";
import type { Journal, Pile } from "./journal.ts";

export const compilerSchema: Schema = {
  name: "wiki_runs",
  steps: [
    `CREATE TABLE wiki_runs (
      scope TEXT NOT NULL,
      agent TEXT NOT NULL,
      turnId TEXT NOT NULL UNIQUE REFERENCES turns (id) ON DELETE CASCADE,
      reading TEXT NOT NULL,
      atMs INTEGER NOT NULL
    ) STRICT`,
  ],
};

const NAME = "Compile the wiki";
const SOURCE = "wiki";
const DAY_SECONDS = 86_400;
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

/** What a run was shown: the entries up to one id, their sessions and archives, and these versions of articles. */
interface Reading {
  throughId: number;
  sessions: string[];
  sources: string[];
  versions: string[];
}

/**
 * The job that has agents turn raw entries into articles. A run sees one scope, can change nothing, and only answers:
 * the gateway files the articles in that same scope, so no model decides who may read them.
 */
export function createWikiCompiler(parts: Pipeline, { library }: Knowledge, journal: Journal) {
  const { store, config, sessions, turnRecords, intake, executor, log } = parts;

  /** A run is one turn, so the interval is what keeps to the day's budget. */
  function plan({ wiki }: Config): { enabled: boolean; schedule: string } {
    return { enabled: wiki.enabled, schedule: `every ${Math.ceil(DAY_SECONDS / wiki.runsPerDay)} seconds` };
  }

  /** Run by hand, it does not wait for entries to gather. */
  function start({ manual }: { manual: boolean }): Turn | undefined {
    const pile = nextPile(Date.now() - (manual ? 0 : config.current.wiki.everyHours * HOUR_MS));
    if (!pile) return undefined;
    const { scope, agent } = pile;
    const { instructions, reading } = materialOf(pile);
    const sender = senderFor(scope);
    return store.transaction(() => {
      const turn = intake.submit({
        session: sessions.create(privateScope(sender.id), { agent }),
        sender,
        text: `${NAME}.`,
        plain: true,
        origin: { source: SOURCE, instructions, unattended: true, oneShot: true, totalSeconds: TIME_LIMIT_SECONDS },
      });
      const sql = "INSERT INTO wiki_runs VALUES (?, ?, ?, ?, ?)";
      store.run(sql, scope, agent, turn.id, JSON.stringify(reading), Date.now());
      return turn;
    });
  }

  /** Inside the commit that ends the turn. Entries whose articles could not be saved wait for another run. */
  function onFinish({ id, origin, state, response }: Turn): void {
    if (origin.source !== SOURCE || state !== "done") return;
    const run = store.get<Pile & { reading: string }>("SELECT * FROM wiki_runs WHERE turnId = ?", id);
    if (!run) return;
    const reading: Reading = JSON.parse(run.reading);
    try {
      fileArticles(run.scope, reading, response ?? "");
      journal.markCompiled(run, reading.throughId);
    } catch (error) {
      // The store's own failure may have ended the commit.
      if (isStoreError(error)) throw error;
      log.error({ err: error }, "The wiki's articles could not be saved");
    }
  }

  /** A run's prompt quotes the conversations that it read, so it goes with any of them. */
  async function erase(sessionId: string): Promise<void> {
    const sql = "SELECT turnId FROM wiki_runs WHERE ? IN (SELECT value FROM json_each(reading, '$.sessions'))";
    for (const { turnId } of store.all<{ turnId: string }>(sql, sessionId)) {
      const turn = turnRecords.get(turnId);
      if (!turn) continue;
      await executor.cancel(turn, turn.sender);
      await eraseSession(parts, sessions.require(turn.sessionId));
    }
  }

  function moveScope(from: string, to: string): void {
    store.run("UPDATE wiki_runs SET scope = ? WHERE scope = ?", to, from);
  }

  /** They take turns, so that neither a busy group nor a broken agent keeps the others waiting. */
  function nextPile(gatheredByMs: number): Pile | undefined {
    const sql = "SELECT max(atMs) AS atMs FROM wiki_runs WHERE scope = ? AND agent = ?";
    const lastRunAtMs = ({ scope, agent }: Pile) => store.get<{ atMs: number | null }>(sql, scope, agent)?.atMs ?? 0;
    return journal
      .piles(gatheredByMs)
      .filter(({ agent }) => config.current.agents.has(agent))
      .sort((a, b) => lastRunAtMs(a) - lastRunAtMs(b))[0];
  }

  /** A sender of its own for each scope, so that no search from one run reaches a person's history or another run's. */
  function senderFor(scope: string): Principal {
    const user = scope.startsWith("user:") ? principalOf(config.current, scope.slice("user:".length)) : undefined;
    const trusted = user?.trusted ?? false;
    return { id: `wiki:${scope}`, role: "guest", trusted, maxMode: "restricted", pin: user?.pin };
  }

  function materialOf(pile: Pile): { instructions: string; reading: Reading } {
    const budgetChars = config.current.wiki.tokensPerRun * 4 - REQUEST.length;
    const sessionIds = new Set<string>();
    const sources = new Set<string>();
    let entries = "";
    let throughId = 0;
    for (const entry of journal.entriesOf(pile)) {
      const text = `${cutCleanly(journal.render(entry), Math.min(MAX_ENTRY_CHARS, budgetChars / 2))}\n`;
      if (entries.length + text.length > budgetChars * ENTRY_SHARE) break;
      entries += text;
      throughId = entry.id;
      sessionIds.add(turnRecords.get(entry.turnId)?.sessionId ?? "");
      sources.add(entry.file ?? "");
    }

    const versions: string[] = [];
    let articles = "";
    const related = library.relevantTo(entries, {
      kinds: ["wiki"],
      audiences: [pile.scope],
      limit: MAX_ARTICLES,
    });
    for (const note of related) {
      const text = `# ${note.title}\n${note.body}\n\n`;
      if (entries.length + articles.length + text.length > budgetChars) continue;
      articles += text;
      versions.push(note.version);
    }
    const pieces = [articles && asData("existing articles", articles), asData("conversations", entries), REQUEST];
    const reading = { throughId, sessions: [...sessionIds], sources: [...sources], versions };
    return { instructions: pieces.filter(Boolean).join("\n"), reading };
  }

  function fileArticles(scope: string, { sources, versions }: Reading, answer: string): void {
    for (const [, rawTitle = "", rawBody = ""] of [...answer.matchAll(ARTICLE)].slice(0, MAX_ARTICLES)) {
      const title = oneLine(rawTitle);
      const text = rawBody.trim();
      if (!title || !text) continue;
      const note = library.titled("wiki", scope, title);
      if (!note) {
        library.create({ kind: "wiki", scope, fields: { title, access: "private", sources }, body: text });
        continue;
      }
      // Only a text that the agent has seen may be replaced. Any other, such as one edited meanwhile, is added to.
      const kept = versions.includes(note.version) ? "" : note.body;
      const body = kept.includes(text) ? kept : `${kept}\n\n${text}`;
      const allSources = [...new Set([...listField(note.fields, "sources"), ...sources])].slice(-MAX_SOURCES);
      library.update(note, note.version, { scope, fields: { sources: allSources }, body });
    }
  }

  return { id: "trunkline.wiki", name: NAME, plan, start, onFinish, erase, moveScope };
}
