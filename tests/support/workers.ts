// A real nats-server, and workers of the built program, each with a scratch home.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { PROGRAM, TestGateway } from "./gateway.ts";

export class TestBroker {
  folder = mkdtempSync(join(tmpdir(), "trunkline-nats-"));
  port = "-1";
  process;

  get url() {
    return `nats://127.0.0.1:${this.port}`;
  }

  /** A second start takes the same port and storage. */
  async start(...flags) {
    const args = ["-js", "-a", "127.0.0.1", "-p", this.port, "-sd", this.folder, ...flags];
    // Debian puts it in /usr/sbin.
    this.process = spawn("nats-server", args, { env: { PATH: `${process.env.PATH}:/usr/sbin` } });
    let output = "";
    this.process.stderr.on("data", (text) => (output += text));
    await once(this.process, "spawn");
    while (!output.includes("Server is ready")) {
      if (this.process.exitCode !== null) throw new Error(`nats-server did not start:\n${output}`);
      await sleep(10);
    }
    this.port = /client connections on 127\.0\.0\.1:(\d+)/.exec(output)[1];
    return this;
  }

  async stop(signal = "SIGKILL") {
    if (this.process.kill(signal)) await once(this.process, "exit");
  }

  async remove() {
    await this.stop();
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** Its `stop`, `kill`, `configure` and `claudeLog` are those of a gateway. */
export class TestWorker extends TestGateway {
  async start() {
    this.process = spawn(process.execPath, [PROGRAM, "worker"], { env: this.env, cwd: this.root });
    let output = "";
    for (const stream of [this.process.stdout, this.process.stderr]) {
      stream.on("data", (text) => {
        output += text;
        this.output += text;
      });
    }
    while (!output.includes("Started a worker")) {
      if (!this.isRunning) throw new Error(`The worker did not start:\n${output}`);
      await sleep(10);
    }
    return this;
  }
}
