import { AgentCard } from "@a2a-js/sdk";
import type { Config } from "../config/config.ts";
import { VERSION } from "../core/version.ts";
import { sharedAgents } from "./terms.ts";

/** Anyone can read this, so it holds only the shared agents' names and descriptions. */
export function agentCard(config: Config, baseUrl: string): AgentCard {
  const shared = [...config.agents.values()].filter(({ id }) => sharedAgents(config).includes(id));
  return AgentCard.fromJSON({
    name: config.node.id,
    description: "A Trunkline gateway. Each skill is an agent: name its id as `agent` in a message's metadata.",
    version: VERSION,
    supportedInterfaces: ["1.0", "0.3"].map((protocolVersion) => ({
      url: `${baseUrl}/a2a`,
      protocolBinding: "JSONRPC",
      protocolVersion,
    })),
    capabilities: { streaming: true, pushNotifications: false },
    securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
    securityRequirements: [{ schemes: { bearer: { list: [] } } }],
    defaultInputModes: ["text/plain", "*/*"],
    defaultOutputModes: ["text/plain", "*/*"],
    skills: shared.map(({ id, name, description }) => ({
      id,
      name,
      description: description || `The agent ${name}.`,
      tags: ["agent"],
    })),
  });
}
