import { type Account, listAccounts } from "../config/accounts.ts";
import type { LiveConfig } from "../config/live-config.ts";
import type { Channel, ChannelDirectory, ChannelHealth, ChannelHost } from "../core/channel.ts";
import { publicMessage } from "../core/errors.ts";
import type { Logger } from "../core/log.ts";
import { catalog } from "./catalog.ts";

export interface AccountStatus extends ChannelHealth {
  channel: string;
  account: string;
  agent: string;
}

interface Running {
  settings: string;
  channel?: Channel;
  problem?: string;
}

const keyOf = (channel: string, account: string) => `${channel}@${account}`;

/** Keeps the running accounts in step with the config. An account whose settings did not change is left alone. */
export class ChannelHub implements ChannelDirectory {
  readonly #config: LiveConfig;
  readonly #log: Logger;
  readonly #running = new Map<string, Running>();
  #changing: Promise<void> = Promise.resolve();

  constructor(config: LiveConfig, log: Logger) {
    this.#config = config;
    this.#log = log;
  }

  find({ channel, account }: { channel: string; account: string }): Channel | undefined {
    return this.#running.get(keyOf(channel, account))?.channel;
  }

  statuses(): AccountStatus[] {
    const config = this.#config.current;
    return listAccounts(config).map(({ channel, id, agent = config.defaultAgent }) => {
      const running = this.#running.get(keyOf(channel, id));
      const unstarted: ChannelHealth = {
        state: running?.problem ? "failed" : "connecting",
        problem: running?.problem,
      };
      return { channel, account: id, agent, ...(running?.channel?.health() ?? unstarted) };
    });
  }

  sync(hostFor: (account: Account) => ChannelHost): Promise<void> {
    return this.#change(async () => {
      const wanted = new Map(listAccounts(this.#config.current).map((one) => [keyOf(one.channel, one.id), one]));
      await this.#stopWhere((key, { settings }) => settings !== JSON.stringify(wanted.get(key)?.settings));
      for (const [key, account] of wanted) {
        if (!this.#running.has(key)) this.#running.set(key, await this.#start(account, hostFor(account)));
      }
    });
  }

  /** Resolves when no account is being started or stopped. */
  settled(): Promise<void> {
    return this.#changing;
  }

  stop(): Promise<void> {
    return this.#change(() => this.#stopWhere(() => true));
  }

  /** One change at a time: two pollers on one token would take each other's messages. */
  #change(work: () => Promise<void>): Promise<void> {
    this.#changing = this.#changing
      .then(work)
      .catch((error) => this.#log.error({ err: error }, "A channel did not stop"));
    return this.#changing;
  }

  async #stopWhere(shouldStop: (key: string, running: Running) => boolean): Promise<void> {
    const stale = [...this.#running].filter(([key, running]) => shouldStop(key, running));
    for (const [key] of stale) this.#running.delete(key);
    await Promise.all(stale.map(([, { channel }]) => channel?.stop()));
  }

  async #start(account: Account, host: ChannelHost): Promise<Running> {
    const settings = JSON.stringify(account.settings);
    try {
      const module = await catalog[account.channel]();
      // The config's schema for this channel has checked the settings.
      const channel = module.createChannel(account.settings as never, host);
      channel.start();
      return { settings, channel };
    } catch (error) {
      host.log.error({ err: error }, "A channel did not start");
      return { settings, problem: publicMessage(error) };
    }
  }
}
