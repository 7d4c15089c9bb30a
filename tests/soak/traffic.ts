// The people and programs that use the gateway: they send, approve, cancel, and wait for outcomes.
import { setTimeout as sleep } from "node:timers/promises";
import type { Lane } from "./lanes/lanes.ts";
import type { Random } from "./random.ts";
import type { Subject } from "./subject.ts";
import { until } from "./wait.ts";
import { isReal } from "./world.ts";

const SCRIPTS = {
  say: (name) => `SAY[[answer-${name}]]`,
  stream: (name) => `SLOW[[300]] SAY[[one word at a time answer-${name}]]`,
  act: (name) => `RUN[[act ${name}]]`,
  linger: (name) => `RUN[[act ${name} linger]]`,
  approve: (name) => `RUN[[ask ${name}]]`,
  deny: (name) => `RUN[[ask ${name}]]`,
  cancel: (name) => `RUN[[act ${name} hang]]`,
};
type Kind = keyof typeof SCRIPTS;
const UNWATCHED: Kind[] = ["say", "say", "stream", "act", "act", "act", "act", "linger"];
const WATCHED: Kind[] = [...UNWATCHED, "approve", "approve", "deny", "cancel"];
/** A real CLI gets its briefing in the same message, where the scripted model would take an old call for its order. */
const REAL: Kind[] = ["act", "act", "approve", "deny", "cancel"];

const MAX_OPEN = 24;
const MAX_OPEN_PER_LANE = 3;
const ONE_REAL_IN = 40;
const ANSWER_AGAIN_MS = 3000;

export interface Input {
  name: string;
  kind: Kind;
  lane: Lane;
  /** Undefined while it is being sent. */
  accepted?: boolean;
  approved?: boolean;
  answeredAtMs?: number;
  /** Its turn comes after this row. */
  afterRow: number;
  stopsBefore: number;
  /** How often the gateway was stopped between its sending and the delivery of its outcome. */
  stopsDuring?: number;
}

export const describe = ({ name, kind, lane }: Input) => `${name} (${kind}, ${lane.source}, ${lane.agent})`;
export const nameIn = (text: string) => /\bin\d+x\b/.exec(text)?.[0];

export class Traffic {
  readonly inputs: Input[] = [];
  readonly #open = new Set<Input>();
  readonly #subject: Subject;
  readonly #lanes: Lane[];
  readonly #random: Random;
  #lastRow = 0;
  #holdsJobs = false;

  constructor(subject: Subject, lanes: Lane[], random: Random) {
    this.#subject = subject;
    this.#lanes = lanes;
    this.#random = random;
    void this.#attendForever();
  }

  /** Sends at random until `isOver`, and never faster than the gateway answers. */
  async flow(isOver: () => boolean): Promise<void> {
    const real = this.#lanes.filter(isReal);
    const scripted = this.#lanes.filter((lane) => !isReal(lane));
    while (!isOver()) {
      const wantsReal = this.#random.between(1, ONE_REAL_IN) === 1 && real.length > 0;
      const lane = this.#random.pick(wantsReal ? real : scripted);
      const kinds = lane.decide ? WATCHED : UNWATCHED;
      const kind = this.#random.pick(wantsReal ? REAL : kinds);
      await sleep(this.#random.between(0, 120));
      if (this.#hasRoom(lane)) this.#send(lane, kind);
    }
  }

  /** One action through every lane. */
  async rollCall(): Promise<Input[]> {
    const inputs = this.#lanes.map((lane) => this.#send(lane, "act"));
    await this.drain();
    return inputs;
  }

  /** So that a stop has a detached process to clear away, whatever else is going on. */
  async leaveProcessBehind(): Promise<void> {
    const lane = this.#lanes.find(({ source, agent }) => source === "http" && agent === "scripted-claude");
    const input = this.#send(lane, "linger");
    await until(`the outcome of ${describe(input)}`, () => !this.#open.has(input));
  }

  async drain(): Promise<void> {
    const what = () => `the outcome of ${[...this.#open].slice(0, 10).map(describe).join(", ")}`;
    await until(what, () => this.#open.size === 0);
  }

  /** A job is set for a time of day, and would rightly wait for hours if the clock went back just then. */
  async whileNoJobWaits(work: () => Promise<void>): Promise<void> {
    const isBeingMade = ({ lane, accepted }) => lane.source === "job" && accepted === undefined;
    const waiting = () => this.#subject.read("SELECT 1 FROM jobs WHERE source = 'user' AND nextRunAtMs IS NOT NULL");
    this.#holdsJobs = true;
    await until("the jobs to start", () => ![...this.#open].some(isBeingMade) && waiting().length === 0);
    await work();
    this.#holdsJobs = false;
  }

  #hasRoom(lane: Lane): boolean {
    if (lane.source === "job" && this.#holdsJobs) return false;
    const inLane = [...this.#open].filter((input) => input.lane === lane);
    return this.#open.size < MAX_OPEN && inLane.length < MAX_OPEN_PER_LANE;
  }

  #send(lane: Lane, kind: Kind): Input {
    const name = `in${this.inputs.length}x`;
    const input: Input = { name, kind, lane, afterRow: this.#lastRow, stopsBefore: this.#subject.stops };
    this.inputs.push(input);
    this.#open.add(input);
    void lane.send(SCRIPTS[kind](name), name).then((accepted) => {
      input.accepted = accepted;
      if (!accepted) this.#open.delete(input);
    });
    return input;
  }

  async #attendForever(): Promise<void> {
    while (true) {
      // Neither the database nor the gateway can always be reached.
      await this.#attend().catch(() => {});
      await sleep(150);
    }
  }

  async #attend(): Promise<void> {
    const afterRow = Math.min(this.#lastRow, ...[...this.#open].map((input) => input.afterRow));
    const turns = this.#subject.read(
      `SELECT rowid, id, text, state, finishedAtMs IS NOT NULL
         AND id NOT IN (SELECT turn ->> 'id' FROM outbox WHERE state = 'pending' AND turn != 'null') AS isOver,
         (SELECT id FROM approvals WHERE answer IS NULL AND request ->> 'turnId' = turns.id) AS approvalId
       FROM turns WHERE rowid > ? AND kind = 'prompt' ORDER BY rowid`,
      afterRow,
    );
    this.#lastRow = turns.at(-1)?.rowid ?? this.#lastRow;
    const byName = new Map(turns.map((turn) => [nameIn(turn.text), turn]));
    for (const input of this.#open) {
      const turn = byName.get(input.name);
      if (turn?.state === "running") this.#answer(input, turn);
      if (!turn?.isOver || input.accepted === undefined) continue;
      input.stopsDuring = this.#subject.stops - input.stopsBefore;
      this.#open.delete(input);
    }
  }

  #answer(input: Input, { id, approvalId }): void {
    const { name, kind, lane, answeredAtMs = -Infinity } = input;
    if (performance.now() - answeredAtMs < ANSWER_AGAIN_MS) return;
    const hangs = kind === "cancel" && this.#subject.actions().includes(name);
    if (!hangs && !(approvalId && lane.showsRequest(approvalId, name))) return;
    input.answeredAtMs = performance.now();
    input.approved = kind === "approve";
    (hangs ? lane.cancel(id) : lane.decide(approvalId, kind !== "deny")).catch(() => {});
  }
}
