import { mkdirSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** Where everything of one gateway lives. */
export function locateHome(env: NodeJS.ProcessEnv = process.env) {
  const folder = resolve(env.TRUNKLINE_HOME || join(homedir(), ".trunkline"));
  return {
    folder,
    config: join(folder, "trunkline.jsonc"),
    env: join(folder, ".env"),
    database: join(folder, "trunkline.db"),
    lock: join(folder, "gateway.lock"),
    /** Tells commands where the running gateway listens. */
    running: join(folder, "gateway.json"),
    token: join(folder, "token"),
    log: join(folder, "logs", "gateway.log"),
    scratch: join(folder, "scratch"),
    knowledge: join(folder, "knowledge"),
    sandboxes: join(folder, "sandboxes"),
    attachments: join(folder, "attachments"),
  };
}

export type Home = ReturnType<typeof locateHome>;

export function createHome(home: Home): void {
  mkdirSync(home.folder, { recursive: true, mode: 0o700 });
}
