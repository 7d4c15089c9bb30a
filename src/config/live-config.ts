import { messageOf } from "../core/errors.ts";
import { fileStamp } from "../core/files.ts";
import type { Config, ConfigSource } from "./config.ts";
import { type ConfigChange, editConfig } from "./edit.ts";
import type { Home } from "./home.ts";
import { type LoadedConfig, loadConfig } from "./load.ts";
import { personaSettings } from "./persona-settings.ts";
import { Redactor } from "./secrets.ts";
import { readSettingsFile } from "./settings-file.ts";

const POLL_MS = 500;

/** The last good config, kept in step with the file and `.env`. */
export class LiveConfig implements ConfigSource {
  readonly redactor = new Redactor();
  /** Why the saved file is not the one in force, while that is so. */
  problem: string | undefined;
  readonly #home: Home;
  readonly #listeners: (() => void)[] = [];
  #loaded: LoadedConfig;
  #stamp: string;
  #personaStamp: string;
  #timer: NodeJS.Timeout | undefined;

  constructor(home: Home) {
    this.#home = home;
    this.#stamp = this.#readStamp();
    this.#loaded = loadConfig(home);
    this.#personaStamp = this.#readPersonaStamp();
    this.redactor.add(this.#loaded.secrets);
  }

  get current(): Config {
    return this.#loaded.config;
  }

  /** The environment variables that hold the gateway's secrets. */
  get secretVariables(): ReadonlySet<string> {
    return this.#loaded.secretVariables;
  }

  /** Called after every reload, a refused one too. */
  onReload(listener: () => void): void {
    this.#listeners.push(listener);
  }

  /** Polls, because that also sees editors that replace the file and configs behind a link. */
  watch(): void {
    this.#timer = setInterval(() => this.refresh(), POLL_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  /** Cheap enough to call before admitting any input, so a revoked right ends with the save. */
  refresh(): void {
    const stamp = this.#readStamp();
    const personaStamp = this.#readPersonaStamp();
    if (stamp === this.#stamp && personaStamp === this.#personaStamp) return;
    this.#personaStamp = personaStamp;
    this.#stamp = stamp;
    try {
      const text = readSettingsFile(this.#home.config);
      // An editor in the middle of saving, not a wish for the defaults.
      if (!text?.trim()) return;
      this.#loaded = loadConfig(this.#home, text);
      this.redactor.add(this.#loaded.secrets);
      this.problem = undefined;
    } catch (error) {
      this.problem = messageOf(error);
    }
    for (const listener of this.#listeners) listener();
  }

  edit(changes: ConfigChange[]): void {
    editConfig(this.#home, changes);
    this.refresh();
  }

  /** Only front matter that sets something counts, so other edits to a persona reload nothing. */
  #readPersonaStamp(): string {
    const settings = [...this.current.agents.values()].map(({ id, workspace }) => [
      id,
      ...Object.values(personaSettings(workspace)),
    ]);
    return settings.filter(([, ...values]) => values.some(Boolean)).join("\n");
  }

  #readStamp(): string {
    return `${fileStamp(this.#home.config)} ${fileStamp(this.#home.env)}`;
  }
}
