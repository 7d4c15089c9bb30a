import { existsSync } from "node:fs";
import { editConfig } from "../config/edit.ts";
import { expandVariables, literal } from "../config/expand.ts";
import type { Home } from "../config/home.ts";
import { loadConfig, parseJsonc } from "../config/load.ts";
import { changesFor, isTable } from "../config/patch.ts";
import { problemsOf } from "../config/problems.ts";
import { checkReferences } from "../config/references.ts";
import { saveSecret, variableFor } from "../config/save-secret.ts";
import { configSchema } from "../config/schema/index.ts";
import { readVariables } from "../config/variables.ts";
import { Secret } from "./plan.ts";
import { at, object } from "./read.ts";

function withValue(data: unknown, [key, ...rest]: string[], value: unknown): unknown {
  return key === undefined ? value : { ...object(data), [key]: withValue(at(data, key), rest, value) };
}

/** The config as it would be. Each addition is checked alone, so that a bad one spoils no other. */
export class ConfigDraft {
  readonly isNew: boolean;
  readonly owners: string[];
  readonly #home: Home;
  readonly #variables: NodeJS.ProcessEnv;
  readonly #savesSecrets: boolean;
  readonly #written: unknown;
  #data: unknown;

  constructor(home: Home, { savesSecrets }: { savesSecrets: boolean }) {
    const users = [...loadConfig(home).config.users.values()];
    this.isNew = !existsSync(home.config);
    this.owners = users.filter(({ role, blocked }) => role === "owner" && !blocked).flatMap(({ ids }) => ids);
    this.#home = home;
    this.#variables = readVariables(home);
    this.#savesSecrets = savesSecrets;
    this.#written = parseJsonc(home);
    this.#data = this.#written;
    // A config that names no agent has "main", which the first one added would otherwise replace.
    if (!this.isNew && !this.has(["agents"])) this.set(["agents", "main"], {}, "");
  }

  has(path: string[]): boolean {
    return at(this.#data, ...path) !== undefined;
  }

  holdsSecret(value: string): boolean {
    return expandVariables(this.#data, this.#variables).secrets.has(value);
  }

  /** Throws, and changes nothing, if the config would not load with it. */
  set(path: string[], planned: unknown, source: string): void {
    const secrets: Record<string, string> = {};
    const value = this.#render(planned, [source, ...path], secrets);
    const data = withValue(this.#data, path, value);
    const { value: excerpt } = expandVariables(this.#excerpt(data, path), { ...this.#variables, ...secrets });
    const parsed = configSchema.safeParse(excerpt, { reportInput: true });
    const [problem] = parsed.success ? checkReferences(parsed.data) : problemsOf(parsed.error);
    if (problem) throw new Error(`${problem.path.join(".")}: ${problem.text}`);
    for (const [name, secret] of this.#savesSecrets ? Object.entries(secrets) : [])
      saveSecret(this.#home, name, secret);
    Object.assign(this.#variables, secrets);
    this.#data = data;
  }

  save(): void {
    editConfig(this.#home, changesFor(this.#written, this.#data));
  }

  /** Nothing refers to a user, job or hook, so the others stay out: checking all for each would take minutes. */
  #excerpt(data: unknown, path: string[]): unknown {
    const entry = path.slice(0, 2);
    // A new user must not have the identity of one who was there.
    const users = path[0] === "users" ? at(this.#written, "users") : undefined;
    return withValue({ ...object(data), users, crons: {}, hooks: {} }, entry, at(data, ...entry));
  }

  /** Secrets become references, and text that looks like a reference stays text. */
  #render(value: unknown, path: string[], secrets: Record<string, string>): unknown {
    if (typeof value === "string") return literal(value);
    if (Array.isArray(value)) return value.map((item) => this.#render(item, path, secrets));
    if (value instanceof Secret) {
      const words = path.filter((word) => !["channels", "accounts", "providers"].includes(word));
      const name = variableFor(words, value.value, this.#variables);
      secrets[name] = value.value;
      return `\${${name}}`;
    }
    if (!isTable(value)) return value;
    const given = Object.entries(value).filter(([, item]) => item !== undefined);
    return Object.fromEntries(given.map(([key, item]) => [key, this.#render(item, [...path, key], secrets)]));
  }
}
