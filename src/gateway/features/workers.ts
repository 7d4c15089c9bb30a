import { dirname } from "node:path";
import { UserError } from "../../core/errors.ts";
import type { Fleet } from "../../runtimes/remote/fleet.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

/** Runs the agents that ask for it on workers. Without `workers` in the config, nothing of them is loaded. */
export function workersFeature({ config, home, runtimes, log }: Services): Feature {
  const agents = () => [...config.current.agents.values()].filter((agent) => agent.workers);
  const brokerSettings = () => JSON.stringify(config.current.workers);
  let fleet: Fleet | undefined;
  let loading: Promise<Fleet> | undefined;
  let loadedWith: string | undefined;

  function load(): Promise<Fleet> {
    const settings = config.current.workers;
    if (!settings) throw new UserError("unavailable", 'This agent runs on workers: add "workers" to the config.');
    loadedWith ??= brokerSettings();
    loading ??= import("../../runtimes/remote/fleet.ts").then(({ Fleet }) => {
      const folders = { folder: dirname(home.config), homeFolder: home.folder };
      fleet = new Fleet({
        ...folders,
        settings,
        log,
        agents,
        ensureWorkspace: (agent) => runtimes.ensureWorkspace(agent),
      });
      return fleet;
    });
    return loading;
  }

  async function close(): Promise<void> {
    const closing = loading;
    [fleet, loading, loadedWith] = [undefined, undefined, undefined];
    await (await closing)?.close();
  }

  async function follow(): Promise<void> {
    if (loadedWith !== brokerSettings()) await close();
    if (config.current.workers) (await load()).check();
  }

  runtimes.openOnWorker = async (...args) => (await load()).open(...args);
  runtimes.runtimesOnWorkers = (agent) => fleet?.runtimesFor(agent) ?? [];

  return {
    start: follow,
    reload: follow,
    close,
    health({ role }) {
      if (!fleet) return {};
      const workers = fleet.statuses();
      if (role !== "owner") return { workers: workers.map((worker) => ({ ...worker, problem: undefined })) };
      const problems = workers.flatMap(({ id, problem }) => (problem ? `Worker ${id}: ${problem}` : []));
      const isEmpty = workers.length === 0 && agents().length > 0;
      const general = fleet.problem ?? (isEmpty ? "No worker has joined. Start one with `trunkline worker`." : []);
      return { workers, problems: problems.concat(general) };
    },
  };
}
