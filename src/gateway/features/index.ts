import { metrics } from "../../http/routes/metrics.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";
import { accessFeature } from "./access.ts";
import { agentToolsFeature } from "./agent-tools.ts";
import { boardsFeature } from "./boards.ts";
import { chatFeature } from "./chat.ts";
import { codingFeature } from "./coding.ts";
import { continuityFeature } from "./continuity.ts";
import { conversationsFeature } from "./conversations.ts";
import { filesFeature } from "./files.ts";
import { gitlabFeature } from "./gitlab.ts";
import { knowledgeFeature } from "./knowledge.ts";
import { meshFeature } from "./mesh.ts";
import { operationsFeature } from "./operations.ts";
import { asideReportsFeature, backgroundFeature, hooksFeature, jobsFeature } from "./schedule.ts";
import { terminalFeature } from "./terminal.ts";
import { usageFeature } from "./usage.ts";
import { warmthFeature } from "./warmth.ts";
import { webFeature } from "./web.ts";
import { webhooksFeature } from "./webhooks.ts";
import { workersFeature } from "./workers.ts";

/** In the order in which they start, and in which their turn extensions run. */
export const features: ((services: Services) => Feature)[] = [
  conversationsFeature,
  accessFeature,
  webFeature,
  filesFeature,
  chatFeature,
  webhooksFeature,
  gitlabFeature,
  workersFeature,
  warmthFeature,
  agentToolsFeature,
  meshFeature,
  usageFeature,
  operationsFeature,
  continuityFeature,
  codingFeature,
  jobsFeature,
  backgroundFeature,
  hooksFeature,
  asideReportsFeature,
  metrics,
  knowledgeFeature,
  boardsFeature,
  terminalFeature,
];
