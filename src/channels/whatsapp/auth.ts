import type { AuthenticationCreds, AuthenticationState, SignalDataSet, SignalDataTypeMap } from "baileys";
import type { ChannelHost, InboundMessage } from "../../core/channel.ts";
import type { Baileys } from "./library.ts";

/**
 * The account's share of the store. Baileys sends its receipt whatever we do, and a ratchet cannot be turned back,
 * so what the disk refuses is held here until it takes it.
 */
export class Vault {
  readonly #host: ChannelHost;
  readonly #onRefused: () => void;
  #messages: InboundMessage[] = [];
  #state: Record<string, string | null> = {};
  isHolding = false;

  constructor(host: ChannelHost, onRefused: () => void) {
    this.#host = host;
    this.#onRefused = onRefused;
  }

  read(key: string): string | undefined {
    return Object.hasOwn(this.#state, key) ? (this.#state[key] ?? undefined) : this.#host.recall(key);
  }

  /** One commit, with all that was held before. */
  write(messages: InboundMessage[] = [], state: Record<string, string | null> = {}): void {
    this.#messages.push(...messages);
    Object.assign(this.#state, state);
    try {
      this.#host.receive(this.#messages, this.#state);
      this.#messages = [];
      this.#state = {};
      this.isHolding = false;
    } catch (error) {
      if (!this.isHolding) this.#host.log.error({ err: error }, "Could not store what WhatsApp sent");
      this.isHolding = true;
      this.#onRefused();
    }
  }

  forget(): void {
    this.#state = {};
    this.#host.forget();
  }
}

/** Credentials and Signal keys. Each change of several keys is one commit. */
export function openAuth({ BufferJSON, initAuthCreds, proto }: Baileys, vault: Vault) {
  const encode = (value: unknown) => JSON.stringify(value, BufferJSON.replacer);
  const decode = (key: string) => JSON.parse(vault.read(key) ?? "null", BufferJSON.reviver);
  const creds: AuthenticationCreds = decode("creds") ?? initAuthCreds();

  function get<Type extends keyof SignalDataTypeMap>(type: Type, ids: string[]) {
    const found: Record<string, SignalDataTypeMap[Type]> = {};
    for (const id of ids) {
      const value = decode(`${type}:${id}`);
      if (value === null) continue;
      found[id] = type === "app-state-sync-key" ? proto.Message.AppStateSyncKeyData.fromObject(value) : value;
    }
    return found;
  }

  function set(data: SignalDataSet): void {
    const changes = Object.entries(data).flatMap(([type, values]) =>
      Object.entries(values).map(([id, value]) => [`${type}:${id}`, value ? encode(value) : null]),
    );
    vault.write([], Object.fromEntries(changes));
  }

  const state: AuthenticationState = { creds, keys: { get, set } };
  return {
    state,
    saveCreds: (update: Partial<AuthenticationCreds>) =>
      vault.write([], { creds: encode(Object.assign(creds, update)) }),
  };
}
