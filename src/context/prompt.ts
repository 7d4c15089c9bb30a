import { isDeepStrictEqual } from "node:util";
import { type Agent, type ConfigSource, requireAgent } from "../config/config.ts";
import type { Turn } from "../core/turn.ts";
import { audiencesFor, type Knowledge } from "../knowledge/index.ts";
import type { Schema, Store } from "../store/store.ts";
import { fitLayers, type Given } from "./budget.ts";
import { filesOf, layersOf, peersOf } from "./layers.ts";
import { memorySections, type Section, sectionOf, stableSections } from "./sections.ts";

/** Stored, because a CLI that is resumed after a restart still has the prompt that it began with. */
export const toldSchema: Schema = {
  name: "told",
  steps: [
    `CREATE TABLE told (
      sessionId TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
      key TEXT NOT NULL,
      versions TEXT NOT NULL,
      PRIMARY KEY (sessionId, key)
    ) STRICT, WITHOUT ROWID`,
  ],
};

const MAX_NOTES = 3;
const MAX_TOLD_NOTES = 30;
const NOTE = "note ";
const MAX_KEPT_PROMPTS = 100;
const MAX_KEPT_TURNS = 500;
/** A runtime drops its oldest messages when its window fills, and what rode with them. */
const RETELL_AFTER_TURNS = 40;

/** The version of each section and article that a runtime's own session holds, by name. */
type Versions = Record<string, string>;

/** The connection that a message goes to. */
interface Listener {
  /** Names the runtime's own session. */
  key: string;
  /** It has seen none of this conversation. */
  isFresh: boolean;
  /** Where it works, which may be a worktree. Persona, skills and memory stay with the agent. */
  workspace: string;
  systemPrompt: string;
  readsFiles: string[];
  /** Whose private knowledge it may be given. */
  scopes: string[];
}

interface Assembly {
  turnId: string;
  agent: string;
  key: string;
  /** Turns since the runtime's session began. */
  count: number;
  /** What the store has, unless the runtime's session is new. */
  stored?: Versions;
  before: Versions;
  after: Versions;
  given: Given[];
}

function versionsOf(sections: Section[]): Versions {
  return Object.fromEntries(sections.flatMap(({ name, version }) => (version ? [[name, version]] : [])));
}

function onlyOf(versions: Versions, sections: Section[]): Versions {
  return Object.fromEntries(Object.entries(versions).filter(([name]) => sections.some((one) => one.name === name)));
}

function keep<Value>(map: Map<string, Value>, key: string, value: Value, max: number): void {
  map.delete(key);
  map.set(key, value);
  const [oldest = ""] = map.keys();
  if (map.size > max) map.delete(oldest);
}

/** A section as it rides with a message: nothing, if the runtime has it already. */
function newsOf({ name, text, version, remark, readsItself }: Section, told: Versions): Given {
  if (told[name] === version) {
    const known = text && (readsItself ? "read by the runtime itself" : "already known");
    return { name, text: "", remark: [known, remark].filter(Boolean).join(", ") };
  }
  if (!text) return { name, text: `[${name} is now empty: disregard what it said]`, remark };
  const heading = told[name] ? `[${name} has changed. This replaces it:]` : `[${name}:]`;
  return { name, text: `${heading}\n${text}`, remark };
}

/** Splits what a runtime is told into the part that never changes and the part that rides with each message. */
export class PromptBuilder {
  readonly #config: ConfigSource;
  readonly #knowledge: Knowledge;
  readonly #store: Store;
  /** Every turn asks for the stable prompt first, so its files need no second look. */
  readonly #sectionsByPrompt = new Map<string, Section[]>();
  readonly #lastBySession = new Map<string, Assembly>();

  constructor({ config, store, knowledge }: { config: ConfigSource; store: Store; knowledge: Knowledge }) {
    this.#config = config;
    this.#knowledge = knowledge;
    this.#store = store;
  }

  /** Byte-identical for every session of an agent, so that the provider's cache hits and one spare fits all. */
  stable(working: Agent, readsFiles: string[]): string {
    const agent = this.#config.current.agents.get(working.id) ?? working;
    const sections = stableSections(this.#knowledge, agent, working.workspace, readsFiles);
    // A spare that has read an older file must not pass for a current one.
    const textOf = ({ name, text, version, readsItself }: Section) =>
      readsItself ? `[${name}, version ${version}]` : text;
    const prompt = sections
      .filter(({ text }) => text)
      .map(textOf)
      .join("\n\n");
    keep(this.#sectionsByPrompt, prompt, sections, MAX_KEPT_PROMPTS);
    return prompt;
  }

  perTurn(turn: Turn, listener: Listener): string {
    const config = this.#config.current;
    const agent = requireAgent(config, turn.agent);
    const { key, isFresh, scopes } = listener;
    const launched = this.#sectionsByPrompt.get(listener.systemPrompt);
    const stable = launched ?? stableSections(this.#knowledge, agent, listener.workspace, listener.readsFiles);
    const count = isFresh ? 1 : (this.#lastBySession.get(turn.sessionId)?.count ?? 0) + 1;
    const stored = isFresh ? undefined : this.#told(turn.sessionId, key);
    const before = stored ?? versionsOf(launched ?? []);
    const told = count % RETELL_AFTER_TURNS === 0 ? onlyOf(before, stable) : before;

    const sections = [...stable, ...memorySections(this.#knowledge, agent, scopes)];
    const peers = sectionOf("peers", peersOf(config, turn));
    const audiences = audiencesFor(scopes, [agent.id]);
    const notes = this.#knowledge.library
      .relevantTo(turn.text, { kinds: ["wiki", "brain", "memory"], audiences, limit: MAX_NOTES })
      .filter(({ id, version }) => told[NOTE + id] !== version);
    const news = { peers: told.peers === peers.version ? "" : peers.text, notes };
    const layers = fitLayers(layersOf(config, agent, turn, news), config.context);
    const given = [
      ...sections.map((section) => newsOf(section, told)).filter(({ text, remark }) => text || remark),
      ...layers,
      { name: "instructions", text: turn.origin.instructions ?? "" },
      { name: "files", text: filesOf(turn.origin) },
    ];

    const sentNotes = notes.filter(({ id }) => layers.at(-1)?.text.includes(id));
    const toldNotes = [
      ...Object.entries(told).filter(([name]) => name.startsWith(NOTE)),
      ...sentNotes.map(({ id, version }) => [NOTE + id, version]),
    ];
    const sent = { ...versionsOf([...sections, peers]), ...Object.fromEntries(toldNotes.slice(-MAX_TOLD_NOTES)) };
    // The runtime began an unasked turn by itself, and is sent none of this.
    const after = turn.origin.unasked ? before : sent;
    const assembly = { turnId: turn.id, agent: agent.id, key, count, stored, before, after, given };
    keep(this.#lastBySession, turn.sessionId, assembly, MAX_KEPT_TURNS);
    return given.flatMap(({ text }) => text || []).join("\n");
  }

  /** Inside the commit that ends the turn. One that did not finish may not have reached the runtime. */
  settle({ id, sessionId, state }: Turn): void {
    const last = this.#lastBySession.get(sessionId);
    if (last?.turnId !== id) return;
    const versions = state === "done" ? last.after : last.before;
    if (isDeepStrictEqual(versions, last.stored)) return;
    this.#store.run("INSERT OR REPLACE INTO told VALUES (?, ?, ?)", sessionId, last.key, JSON.stringify(versions));
  }

  forget(sessionId: string): void {
    this.#lastBySession.delete(sessionId);
  }

  lastGiven(sessionId: string): Pick<Assembly, "agent" | "given"> | undefined {
    return this.#lastBySession.get(sessionId);
  }

  #told(sessionId: string, key: string): Versions {
    const sql = "SELECT versions FROM told WHERE sessionId = ? AND key = ?";
    return JSON.parse(this.#store.get<{ versions: string }>(sql, sessionId, key)?.versions ?? "{}");
  }
}
