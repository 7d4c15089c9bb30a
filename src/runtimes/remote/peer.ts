import { realpath, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Agent } from "../../config/config.ts";
import { messageOf } from "../../core/errors.ts";
import { newId } from "../../core/ids.ts";
import { VERSION } from "../../core/version.ts";
import type { RemoteConnection } from "./connection.ts";
import type { Line } from "./line.ts";
import { type GatewayMethods, type ProbedAgent, shareAgent, type WorkerFacts, type WorkerMethods } from "./protocol.ts";

export type LineToWorker = Line<WorkerMethods, GatewayMethods>;

/** A turn's claim on one of a worker's places. */
export interface Place {
  /** False while it has long been waiting for a person or a delegate, who may need the place. */
  isWorking(): boolean;
  start(): void;
}

/** A worker as the gateway sees it, for one term. */
export class Peer {
  readonly key: string;
  readonly term: string;
  readonly connections = new Set<RemoteConnection>();
  readonly openLine: () => LineToWorker;
  facts: WorkerFacts;
  /** For each agent that it was asked about: why it cannot serve it, or undefined if it can. */
  verdicts: Map<string, string | undefined> | undefined;
  readonly #running = new Set<Place>();
  readonly #waiting = new Set<Place>();
  #joinLine: LineToWorker | undefined;

  constructor(key: string, term: string, facts: WorkerFacts, openLine: () => LineToWorker) {
    this.key = key;
    this.term = term;
    this.facts = facts;
    this.openLine = openLine;
  }

  get load() {
    const { size: connections } = this.connections;
    return { running: this.#running.size, waiting: this.#waiting.size, capacity: this.facts.turns, connections };
  }

  get problem(): string | undefined {
    return [...new Set(this.verdicts?.values())].filter(Boolean).join(" ") || undefined;
  }

  get state(): "joining" | "ready" | "refused" | "draining" {
    if (this.facts.draining) return "draining";
    if (!this.verdicts) return "joining";
    return this.problem && [...this.verdicts.values()].every(Boolean) ? "refused" : "ready";
  }

  /** Has the worker look for a new file in each workspace: a folder of the same name would not be proof. */
  async check(agents: Agent[], ensureWorkspace: (agent: Agent) => string): Promise<void> {
    const verdicts = new Map<string, string | undefined>();
    const probed: ProbedAgent[] = [];
    this.#joinLine?.end();
    const line = this.openLine();
    this.#joinLine = line;
    for (const agent of agents) {
      try {
        if (this.facts.version !== VERSION)
          throw new Error(`It runs version ${this.facts.version}: install ${VERSION}.`);
        const probe = join(await realpath(ensureWorkspace(agent)), newId(".trunkline-probe"));
        await writeFile(probe, "", { flag: "wx" });
        probed.push({ ...shareAgent(agent), probe });
      } catch (error) {
        verdicts.set(agent.id, messageOf(error));
      }
    }
    const problems = await line.call("join", probed).catch(() => undefined);
    await Promise.allSettled(probed.map(({ probe }) => rm(probe)));
    line.end();
    if (!problems || this.#joinLine !== line) return;
    for (const { settings } of probed) verdicts.set(settings.id, problems[settings.id]);
    this.verdicts = verdicts;
  }

  enter(place: Place): void {
    this.#waiting.add(place);
    this.advance();
  }

  leave(place: Place): void {
    this.#waiting.delete(place);
    this.#running.delete(place);
    this.advance();
  }

  advance(): void {
    for (const place of this.#waiting) {
      if ([...this.#running].filter((each) => each.isWorking()).length >= this.facts.turns) return;
      this.#waiting.delete(place);
      this.#running.add(place);
      place.start();
    }
  }

  lose(): void {
    this.#joinLine?.end();
    for (const connection of this.connections) connection.abandon();
  }
}
