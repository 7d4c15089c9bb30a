// Runs the built program as users do: its own process, a scratch home, and fakes only at the far ends.
//
//   const gateway = await startGateway({ agents: { coder: {} } });   // stopped and removed when the test ends
//   await gateway.execute("SAY[[hi]]");                              // { response: "hi", … }
//   await gateway.request("GET", "/agents");                         // { status, body, headers }
//   await gateway.kill(); await gateway.start();
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

export const PROGRAM = fileURLToPath(new URL("../../dist/trunkline.js", import.meta.url));
export const SCRIPTED_CLAUDE = fileURLToPath(new URL("./scripted-claude.mjs", import.meta.url));
export const OWNER_TOKEN = "dummy-owner-token";

const readOr = (path, fallback) => (existsSync(path) ? readFileSync(path, "utf8") : fallback);
const jsonLines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export class TestGateway {
  root = realpathSync(mkdtempSync(join(tmpdir(), "trunkline-")));
  home = join(this.root, "home");
  configPath = join(this.home, "trunkline.jsonc");
  url = "";
  /** What the program has printed. */
  output = "";
  process;
  env;
  config;

  constructor(config = {}, env = {}) {
    mkdirSync(this.home);
    const claudeLog = join(this.root, "claude.jsonl");
    const base = { PATH: process.env.PATH, HOME: this.root, LANG: "C.UTF-8", SCRIPTED_CLAUDE_LOG: claudeLog };
    this.env = { ...base, TRUNKLINE_HOME: this.home, TRUNKLINE_TOKEN: OWNER_TOKEN, ...env };
    this.configure(config);
  }

  /** Replaces these top-level keys in the config file. `claude` is the scripted one unless `runtimes` names another. */
  configure(changes) {
    this.config = { ...this.config, ...changes };
    const { node, runtimes, limits } = this.config;
    const config = {
      ...this.config,
      node: { bind: "127.0.0.1:0", ...node },
      runtimes: { claude: { command: SCRIPTED_CLAUDE }, ...runtimes },
      limits: { retryDelaySeconds: 0.05, ...limits },
    };
    writeFileSync(this.configPath, JSON.stringify(config, null, 2));
  }

  /** An agent's default workspace. */
  workspace(agent = Object.keys(this.config.agents ?? { main: {} })[0]) {
    const folder = join(this.home, "workspaces", agent);
    mkdirSync(folder, { recursive: true });
    return folder;
  }

  get isRunning() {
    return this.process !== undefined && this.process.exitCode === null && this.process.signalCode === null;
  }

  async start() {
    this.process = spawn(process.execPath, [PROGRAM, "daemon", "start"], { env: this.env, cwd: this.root });
    for (const stream of [this.process.stdout, this.process.stderr]) {
      stream.setEncoding("utf8").on("data", (text) => {
        this.output += text;
      });
    }
    while (this.isRunning) {
      const { pid, url } = JSON.parse(readOr(join(this.home, "gateway.json"), "{}"));
      this.url = url;
      if (pid === this.process.pid) return this;
      await sleep(10);
    }
    throw new Error(`The gateway did not start:\n${this.output}`);
  }

  async stop(signal = "SIGTERM") {
    if (!this.isRunning) return;
    this.process.kill(signal);
    await once(this.process, "exit");
  }

  kill() {
    return this.stop("SIGKILL");
  }

  async remove() {
    await this.stop();
    rmSync(this.root, { recursive: true, force: true, maxRetries: 3 });
  }

  /** The raw response. `token: null` sends none. */
  fetch(method, path, body, { token = OWNER_TOKEN, headers, signal } = {}) {
    const authorization = token ? { authorization: `Bearer ${token}` } : {};
    return fetch(this.url + path, {
      method,
      signal,
      headers: { "content-type": "application/json", ...authorization, ...headers },
      body: body === undefined || typeof body === "string" ? body : JSON.stringify(body),
    });
  }

  async request(...args) {
    const response = await this.fetch(...args);
    const isJson = response.headers.get("content-type")?.includes("json");
    return {
      status: response.status,
      headers: response.headers,
      body: await (isJson ? response.json() : response.text()),
    };
  }

  /** Runs one message in a session, which is made if need be. Resolves with the reply's body. */
  async execute(query, session = "default", options = {}) {
    await this.request("POST", "/api/v1/sessions/create", { session_id: session }, options);
    return (await this.request("POST", `/api/v1/sessions/${session}/execute`, { query }, options)).body;
  }

  async tokenFor(user) {
    return (await this.request("POST", "/api/v1/tokens", { user })).body.token;
  }

  /** Runs the `trunkline` command against this home. */
  async cli(...args) {
    const child = spawn(process.execPath, [PROGRAM, ...args], {
      env: this.env,
      cwd: this.root,
      stdio: ["ignore", "pipe", "pipe"],
    });
    const read = async (stream) => Buffer.concat(await stream.toArray()).toString();
    const [stdout, stderr, [code]] = await Promise.all([read(child.stdout), read(child.stderr), once(child, "exit")]);
    return { stdout, stderr, code };
  }

  /** What the scripted CLI has logged: its `spawn`s or its `prompt`s. */
  claudeLog(type) {
    return jsonLines(readOr(this.env.SCRIPTED_CLAUDE_LOG, "")).filter((entry) => entry.type === type);
  }
}

/** A home with this config, and no gateway running yet. */
export function prepareGateway(config = {}, env = {}) {
  const gateway = new TestGateway(config, env);
  onTestFinished(() => gateway.remove());
  return gateway;
}

export function startGateway(config = {}, env = {}) {
  return prepareGateway(config, env).start();
}
