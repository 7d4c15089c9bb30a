import { conversationTools } from "../../tools/conversation.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

export function agentToolsFeature(services: Services): Feature {
  return { tools: conversationTools(services), extension: services.delegation };
}
