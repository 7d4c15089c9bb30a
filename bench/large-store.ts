// Ten times a busy team's year: 1,000,000 messages in 10,000 sessions, and 10,000 wiki articles.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pino } from "pino";
import { locateHome } from "../src/config/home.ts";
import { loadConfig } from "../src/config/load.ts";
import { PromptBuilder } from "../src/context/prompt.ts";
import { schemas } from "../src/gateway/schemas.ts";
import { createKnowledge } from "../src/knowledge/index.ts";
import { SessionRecords } from "../src/sessions/session-records.ts";
import { Transcript } from "../src/sessions/transcript.ts";
import { Store } from "../src/store/store.ts";
import type { Lab } from "./lab.ts";

const SESSIONS = 10_000;
const MESSAGES_PER_SESSION = 100;
const ARTICLES = 10_000;
const USERS = 20;
const VOCABULARY = 30_000;

let seed = 1;

/** Seeded text in which, as in real text, a word's frequency falls with its rank. */
export function words(count: number): string {
  const word = () => {
    seed = (seed * 48_271) % 2_147_483_647;
    return `word${Math.floor(VOCABULARY ** (seed / 2_147_483_647))}`;
  };
  return Array.from({ length: count }, word).join(" ");
}

export function openParts(folder: string) {
  const home = locateHome({ TRUNKLINE_HOME: join(folder, "trunkline") });
  mkdirSync(home.folder, { recursive: true });
  const store = new Store(home.database);
  store.migrate(schemas);
  const config = { current: loadConfig(home, "{}").config };
  const knowledge = createKnowledge({ home, store, config, log: pino({ level: "error" }) });
  return {
    store,
    knowledge,
    transcript: new Transcript(store),
    prompts: new PromptBuilder({ config, store, knowledge }),
  };
}

async function build(folder: string): Promise<string> {
  const { store, knowledge, transcript } = openParts(folder);
  const sessions = new SessionRecords(store);
  store.relaxed(() => {
    for (let index = 0; index < SESSIONS; index++) {
      const session = sessions.create(`user:u${index % USERS}`, { agent: "main" }, `s${index}`);
      for (let count = 0; count < MESSAGES_PER_SESSION; count++) {
        transcript.add(session, { role: count % 2 ? "assistant" : "user", author: "main", text: words(20) });
      }
    }
  });
  const wiki = join(knowledge.folder, "everyone", "wiki");
  mkdirSync(wiki, { recursive: true });
  for (let index = 0; index < ARTICLES; index++) {
    writeFileSync(join(wiki, `${index}.md`), `---\ntitle: ${words(4)}\n---\n\n${words(200)}\n`);
  }
  await knowledge.library.scan();
  store.close();
  return folder;
}

let built: Promise<string> | undefined;

/** Built once a run. */
export function largeHome(lab: Lab): Promise<string> {
  built ??= build(lab.newHome());
  return built;
}
