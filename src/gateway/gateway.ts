import { rmSync } from "node:fs";
import type { Home } from "../config/home.ts";
import { LiveConfig } from "../config/live-config.ts";
import { ensureOwnerToken } from "../config/owner-token.ts";
import { createApp } from "../http/app.ts";
import { withOpenApi } from "../http/openapi.ts";
import { Store } from "../store/store.ts";
import type { Feature } from "./feature.ts";
import { features as featureFactories } from "./features/index.ts";
import { createLogger } from "./logger.ts";
import { writeRunning } from "./running.ts";
import { schemas } from "./schemas.ts";
import { createServices, type Services } from "./services.ts";

const TURN_GRACE_MS = 5000;
const DELIVERY_GRACE_MS = 3000;
const PRUNE_INTERVAL_MS = 3_600_000;
const DAY_MS = 86_400_000;

export interface GatewayOptions {
  /** The caller holds this home's lock. */
  home: Home;
  /** For one command: a private port, and no channel, spare, job or earlier queue. */
  brief?: boolean;
  /** Write the log to standard output too. */
  echoLog?: boolean;
}

/** Starts, reloads and stops the whole. */
export class Gateway {
  readonly services: Services;
  readonly #features: Feature[];
  readonly #app: ReturnType<typeof createApp>;
  readonly #webhookApp: ReturnType<typeof createApp>;
  readonly #brief: boolean;
  #pruner: NodeJS.Timeout | undefined;
  #stopping: Promise<void> | undefined;

  static async start({ home, brief = false, echoLog = false }: GatewayOptions): Promise<Gateway> {
    const config = new LiveConfig(home);
    const ownerToken = ensureOwnerToken(home);
    config.redactor.add([ownerToken]);
    const log = await createLogger({ path: home.log, echo: echoLog, redactor: config.redactor });
    const store = new Store(home.database, (err) => log.error({ err }, "A step after a commit failed"));
    store.migrate(schemas);
    const gateway = new Gateway(createServices({ home, config, store, log, ownerToken }), brief);
    await gateway.#start();
    return gateway;
  }

  private constructor(services: Services, brief: boolean) {
    this.services = services;
    this.#brief = brief;
    this.#features = featureFactories.map((create) => create(services));
    for (const { commands = [], tools = [], extension, health } of this.#features) {
      services.commands.add(...commands);
      services.toolbox.add(...tools);
      if (extension) services.extensions.push(extension);
      if (health) services.healthSections.push(health);
    }
    const routes = withOpenApi(this.#features.flatMap((feature) => feature.routes ?? []));
    const webhookRoutes = routes.filter((route) => route.isWebhook);
    this.#app = createApp(services, routes);
    this.#webhookApp = createApp(services, webhookRoutes, { anyHost: true });
  }

  get url(): string {
    return this.services.listeners.localUrl;
  }

  stop(): Promise<void> {
    this.#stopping ??= this.#stop();
    return this.#stopping;
  }

  async #start(): Promise<void> {
    const { home, config, supervisor, approvals, executor, turnRecords } = this.services;
    // First, so that no turn starts beside a process that the last gateway left behind.
    await supervisor.endLeftovers();
    rmSync(home.scratch, { recursive: true, force: true });
    approvals.expireLeftovers();
    executor.recover();
    // The backlog lines up before a request can overtake it, and starts once the tools have an address.
    executor.queue.pause();
    for (const turn of this.#brief ? [] : turnRecords.open("queued")) executor.dispatch(turn);
    await this.#listen();
    executor.queue.resume();
    if (this.#brief) return;

    config.onReload(() => void this.#reload());
    config.watch();
    this.#pruner = setInterval(() => void this.#prune(), PRUNE_INTERVAL_MS).unref();
    await this.#tellFeatures((feature) => feature.start?.());
    await this.#prune();
  }

  async #listen(): Promise<void> {
    const { home, config, listeners, webhookListeners, log } = this.services;
    const { webhookBind } = config.current.node;
    await listeners.sync(this.#app, this.#brief ? [] : config.current.node.bind);
    await webhookListeners.sync(this.#webhookApp, webhookBind && !this.#brief ? [webhookBind] : []);
    for (const problem of [...listeners.problems, ...webhookListeners.problems]) log.error(problem);
    if (!this.#brief) writeRunning(home, this.url);
  }

  async #reload(): Promise<void> {
    const { config, log } = this.services;
    if (this.#stopping) return;
    if (config.problem)
      return log.error(`The config was not applied; the last good one stays in force. ${config.problem}`);
    log.info("Applied the config");
    await this.#listen().catch((error) => log.error({ err: error }, "The new addresses could not be applied"));
    if (!this.#stopping) await this.#tellFeatures((feature) => feature.reload?.());
  }

  #prune(): Promise<void> {
    const beforeMs = Date.now() - this.services.config.current.limits.activityDays * DAY_MS;
    return this.#tellFeatures((feature) => feature.prune?.(beforeMs));
  }

  /** One feature's trouble does not stop the others. */
  async #tellFeatures(tell: (feature: Feature) => Promise<void> | void): Promise<void> {
    const results = await Promise.allSettled(this.#features.map(async (feature) => tell(feature)));
    for (const result of results) {
      if (result.status === "rejected") this.services.log.error({ err: result.reason }, "A part of the gateway failed");
    }
  }

  async #stop(): Promise<void> {
    const { home, config, store, executor, courier, channels, pool, supervisor, listeners } = this.services;
    config.stop();
    clearInterval(this.#pruner);
    if (!this.#brief) await this.#tellFeatures((feature) => feature.stop?.());
    await executor.stop(TURN_GRACE_MS);
    await Promise.all([courier.stop(DELIVERY_GRACE_MS), pool.stop()]);
    await Promise.all([channels.stop(), supervisor.stopAll(), listeners.stop(), this.services.webhookListeners.stop()]);
    await this.#tellFeatures((feature) => feature.close?.());
    store.close();
    if (!this.#brief) rmSync(home.running, { force: true });
  }
}
