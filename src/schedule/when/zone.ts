import type { Config } from "../../config/config.ts";

/** The job's own zone, else its agent's, else the gateway's. Undefined for the machine's. */
export function zoneOf(config: Config, job: { timezone?: string; agent?: string }): string | undefined {
  return job.timezone ?? config.agents.get(job.agent ?? config.defaultAgent)?.timezone ?? config.node.timezone;
}
