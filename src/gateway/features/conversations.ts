import { approvalCommands } from "../../commands/approvals.ts";
import { controlCommands } from "../../commands/control.ts";
import { conversationCommands } from "../../commands/conversations.ts";
import { settingCommands } from "../../commands/settings.ts";
import { shellCommand } from "../../commands/shell.ts";
import { approvalRoutes } from "../../http/routes/approvals.ts";
import { eventRoutes } from "../../http/routes/events.ts";
import { historyRoutes } from "../../http/routes/history.ts";
import { historyEditRoutes } from "../../http/routes/history-edits.ts";
import { mcpRoutes } from "../../http/routes/mcp.ts";
import { openAiRoutes } from "../../http/routes/openai.ts";
import { sessionRoutes } from "../../http/routes/sessions.ts";
import { statusRoutes } from "../../http/routes/status.ts";
import { turnRoutes } from "../../http/routes/turns.ts";
import { sendFileTool } from "../../tools/send-file.ts";
import type { Feature } from "../feature.ts";
import type { Services } from "../services.ts";

export function conversationsFeature(services: Services): Feature {
  const { executor, activity, approvalRecords } = services;
  const routeGroups = [
    statusRoutes,
    sessionRoutes,
    turnRoutes,
    historyRoutes,
    historyEditRoutes,
    approvalRoutes,
    eventRoutes,
    openAiRoutes,
    mcpRoutes,
  ];
  return {
    commands: [
      ...controlCommands(services),
      ...conversationCommands(services),
      ...settingCommands(services),
      ...approvalCommands(services),
      shellCommand(services),
    ],
    tools: [sendFileTool(services)],
    routes: routeGroups.flatMap((group) => group(services)),
    reload: () => executor.queue.advance(),
    prune(beforeMs) {
      activity.prune(beforeMs);
      approvalRecords.prune(beforeMs);
    },
  };
}
