import { appendFileSync, chmodSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createHome, type Home } from "../config/home.ts";
import { systemCode, UserError } from "../core/errors.ts";
import { type Running, readRunning } from "../gateway/running.ts";
import { note } from "./output.ts";

const RETRY_MS = 40;
const HOLD_PATIENCE_MS = 10_000;
const SILENT_WAIT_MS = 3000;
const HOLDER = "an `ask` or `chat` that runs without a gateway";

/** Version 13 does not fail on Node 20 but crashes it, so it must be caught before it loads. */
async function loadLock() {
  const manifest = createRequire(import.meta.url).resolve("better-sqlite3/package.json");
  const { version } = JSON.parse(readFileSync(manifest, "utf8"));
  const misfit = (command: string) => {
    const fix = `Run \`${command}\` in ${dirname(dirname(dirname(manifest)))}.`;
    return new UserError(
      "unavailable",
      `The installed better-sqlite3 is not built for Node ${process.version}. ${fix}`,
    );
  };
  if (Number.parseInt(version, 10) >= 13 && Number.parseInt(process.versions.node, 10) < 22) {
    throw misfit("npm install --no-save better-sqlite3@12");
  }
  const { tryLock } = await import("../store/lock.ts");
  return (path: string) => {
    try {
      return tryLock(path);
    } catch (error) {
      // `tries` lists where a missing build was looked for.
      const isUnloadable = systemCode(error) === "ERR_DLOPEN_FAILED" || "tries" in (error as object);
      throw isUnloadable ? misfit("npm rebuild better-sqlite3") : error;
    }
  };
}

/** By mode and not by umask, which agents would inherit. SQLite gives its side files the mode of the database. */
function makePrivate(home: Home): void {
  createHome(home);
  try {
    chmodSync(home.folder, 0o700);
  } catch (error) {
    // A mounted volume can be writable and yet belong to someone else.
    if (systemCode(error) !== "EPERM") throw error;
  }
  for (const path of [home.lock, home.database]) appendFileSync(path, "", { mode: 0o600 });
}

type Claim = { release(): void } | { running: Running };

/** Waits until this process holds the home's lock, or a gateway that holds it is up. */
export async function claimHome(home: Home, patienceMs = Number.POSITIVE_INFINITY): Promise<Claim> {
  const tryLock = await loadLock();
  makePrivate(home);
  const startedAtMs = Date.now();
  const notice = setTimeout(note, SILENT_WAIT_MS, `Waiting for ${HOLDER} to finish…`);
  try {
    while (Date.now() - startedAtMs < patienceMs) {
      const release = tryLock(home.lock);
      if (release) return { release };
      const running = readRunning(home);
      if (running) return { running };
      // Uneven, because two that try at the same instant can both fail.
      await sleep(RETRY_MS * (0.5 + Math.random()));
    }
  } finally {
    clearTimeout(notice);
  }
  throw new UserError("conflict", `${home.folder} is in use, probably by ${HOLDER}. End that, then start again.`);
}

/** For work that a gateway must not run beside. `refusal` is the error's text if one does. */
export async function holdHome(home: Home, refusal: (running: Running) => string): Promise<() => void> {
  const claim = await claimHome(home, HOLD_PATIENCE_MS);
  if ("running" in claim) throw new UserError("conflict", refusal(claim.running));
  return claim.release;
}
