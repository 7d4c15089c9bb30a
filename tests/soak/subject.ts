// The gateway under test, with what only the soak does to it: restarts, its clock, its disk and measurements.
import { cpSync, existsSync, readFileSync, renameSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { appendFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import Database from "better-sqlite3";
import { TestGateway } from "../support/gateway.ts";
import { childrenOf, startedByGateways } from "./processes.ts";
import { until } from "./wait.ts";

export const INSIDE = fileURLToPath(new URL("./inside", import.meta.url));
const TMPFS = 0x01021994;
const EXIT_GRACE_MS = 10_000;
const PIPES_PER_CHILD = 3;

export class Subject {
  readonly gateway: TestGateway;
  /** How often it has been stopped or killed. */
  stops = 0;
  /** Processes that outlived what should have ended them. */
  readonly strays = new Map<number, string>();
  /** Endings that the soak did not ask for. */
  readonly crashes: string[] = [];
  readonly #folder: string;
  readonly #filler: string;
  #isMeantToRun = false;

  /** The home is on the small disk. The evidence and the CLIs' own files are not. */
  constructor({ folder, disk }) {
    if (statfsSync(disk).type !== TMPFS) throw new Error("Start the soak with `npm run soak`, which gives it a disk.");
    this.#folder = folder;
    this.#filler = join(disk, "filler");
    process.env.TMPDIR = disk;
    const env = {
      PATH: [INSIDE, process.env.PATH].join(delimiter),
      HOME: folder,
      TMPDIR: folder,
      SCRIPTED_CLAUDE_LOG: "/dev/null",
      SOAK_FOLDER: folder,
      NODE_OPTIONS: `--import=${new URL("./inside/probe.mjs", import.meta.url)}`,
    };
    this.gateway = new TestGateway({}, env);
    writeFileSync(join(folder, "actions"), "");
    this.setClock(0);
  }

  get children() {
    return childrenOf(this.gateway.process.pid);
  }

  /** The name of each action that was carried out, in order. */
  actions(): string[] {
    return readFileSync(join(this.#folder, "actions"), "utf8").split("\n").filter(Boolean);
  }

  async start(): Promise<void> {
    const leftovers = new Set(startedByGateways().map(({ pid }) => pid));
    await this.gateway.start();
    this.#isMeantToRun = true;
    this.gateway.process.once("exit", (code, signal) => {
      if (this.#isMeantToRun) this.crashes.push(`The gateway ended by itself (${code ?? signal})`);
    });
    await this.noteStrays(({ pid }) => leftovers.has(pid));
  }

  async stop(signal: "SIGKILL" | "SIGTERM"): Promise<void> {
    this.#isMeantToRun = false;
    this.stops++;
    this.#forgetSignIns();
    void this.gateway.stop(signal);
    await until(`the gateway to end on ${signal}`, () => !this.gateway.isRunning, 10);
    if (signal === "SIGTERM") await this.noteStrays(() => true);
  }

  /** A short command such as git may still be on its way out, so it gets a moment. */
  async noteStrays(isStray): Promise<void> {
    const find = () => startedByGateways().filter((one) => isStray(one) && !this.strays.has(one.pid));
    const deadlineMs = performance.now() + EXIT_GRACE_MS;
    while (find().length > 0 && performance.now() < deadlineMs) await sleep(100);
    for (const { pid, command } of find()) this.strays.set(pid, command.slice(0, 120));
  }

  setClock(offsetMs: number): void {
    const path = join(this.#folder, "clock");
    writeFileSync(`${path}.partial`, String(offsetMs));
    renameSync(`${path}.partial`, path);
  }

  async fillDisk(): Promise<void> {
    // SQLite reuses its log, and would hardly notice a full disk while there is room in that.
    this.#withDatabase({ timeout: 200 }, (database) => database.pragma("wal_checkpoint(TRUNCATE)"));
    const block = Buffer.alloc(16 * 2 ** 20);
    try {
      while (true) await appendFile(this.#filler, block);
    } catch (error) {
      if (error.code !== "ENOSPC") throw error;
    }
  }

  freeDisk(): void {
    rmSync(this.#filler, { force: true });
  }

  read(sql: string, ...parameters) {
    return this.#withDatabase({ readonly: true }, (database) => database.prepare(sql).all(...parameters));
  }

  async measure() {
    const path = join(this.#folder, "sample.json");
    rmSync(path, { force: true });
    this.gateway.process.kill("SIGUSR2");
    await until("a measurement", () => existsSync(path), 10);
    const { descriptors, ...memory } = JSON.parse(readFileSync(path, "utf8"));
    // How many CLIs are warm is the pool's choice, within its own limit.
    return { ...memory, handles: descriptors - PIPES_PER_CHILD * this.children.length };
  }

  /** The small disk goes when the soak ends. */
  keepEvidence(): void {
    writeFileSync(join(this.#folder, "gateway.log"), this.gateway.output);
    for (const name of ["trunkline.db", "trunkline.db-wal"]) {
      const path = join(this.gateway.home, name);
      if (existsSync(path)) cpSync(path, join(this.#folder, name));
    }
  }

  /** After five starts in an hour the Discord adapter waits for minutes, and would miss most of the soak. */
  #forgetSignIns(): void {
    try {
      this.#withDatabase({ timeout: 200 }, (database) =>
        database.exec("DELETE FROM channel_state WHERE key = 'identifies'"),
      );
    } catch (error) {
      if (!/^SQLITE_(FULL|BUSY)/.test(error.code)) throw error;
    }
  }

  /** Opened for each use: a connection that stayed would spare the gateway its recovery after a kill. */
  #withDatabase(options, use) {
    const database = new Database(join(this.gateway.home, "trunkline.db"), options);
    try {
      return use(database);
    } finally {
      database.close();
    }
  }
}
