// Changes that come from a form: worked out against the file as it is written, so no expanded value goes back into it.
import { readTextFile, writeFileAtomically } from "../core/files.ts";
import type { ConfigChange } from "./edit.ts";
import type { Home } from "./home.ts";
import { loadConfig, parseJsonc } from "./load.ts";
import type { KeyPath } from "./problems.ts";

export function isTable(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The value at a path of the file, with its `${VAR}` references and without defaults. */
export function readWritten(home: Home, path: KeyPath = []): unknown {
  return path.reduce(childOf, parseJsonc(home));
}

export function childOf(parent: unknown, key: string | number): unknown {
  return isTable(parent) && Object.hasOwn(parent, key) ? parent[key] : undefined;
}

/** Item by item where the order allows, which keeps the comments between them. */
function listChanges(written: unknown[], wanted: unknown[], path: KeyPath): ConfigChange[] {
  const kept = written.filter((item) => wanted.includes(item));
  if (kept.some((item, index) => item !== wanted[index])) return [{ path, value: wanted }];
  const gone = written.flatMap((item, index) => (wanted.includes(item) ? [] : index));
  return [
    ...gone.reverse().map((index) => ({ path: [...path, index], value: undefined })),
    ...wanted.slice(kept.length).map((value) => ({ path: [...path, -1], value })),
  ];
}

/** The smallest edits that apply a JSON merge patch (RFC 7386): null removes a key, and objects merge. */
export function changesFor(written: unknown, patch: unknown, path: KeyPath = []): ConfigChange[] {
  if (Array.isArray(written) && Array.isArray(patch)) return listChanges(written, patch, path);
  if (isTable(written) && isTable(patch)) {
    return Object.entries(patch).flatMap(([key, value]) => changesFor(childOf(written, key), value, [...path, key]));
  }
  if (patch === undefined || patch === written) return [];
  if (patch === null) return [{ path, value: undefined }];
  return [{ path, value: JSON.parse(JSON.stringify(patch, (_key, value) => value ?? undefined)) }];
}

/** Puts `.env` back as it was if the work throws, or leaves a config that no longer loads. */
export function undoingSecretsOnError(home: Home, work: () => void): void {
  const before = readTextFile(home.env) ?? "";
  try {
    work();
    loadConfig(home);
  } catch (error) {
    writeFileAtomically(home.env, before);
    throw error;
  }
}
