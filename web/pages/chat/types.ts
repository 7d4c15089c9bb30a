import type { openRequests } from "../../../src/http/routes/approvals.ts";
import type { fileSchema } from "../../../src/http/routes/files.ts";
import type { messageList, sessionList } from "../../../src/http/routes/history.ts";
import type { sessionReply } from "../../../src/http/routes/sessions.ts";
import type { agentList } from "../../../src/http/routes/status.ts";
import type { turnSchema } from "../../../src/http/turn-view.ts";
import type { Reply } from "../../api/client.ts";

export type Agent = Reply<typeof agentList>[number];
export type MessagePage = Reply<typeof messageList>;
export type Message = MessagePage["messages"][number];
export type OpenRequests = Reply<typeof openRequests>;
export type Session = Reply<typeof sessionReply>;
export type SessionPage = Reply<typeof sessionList>;
export type StoredFile = Reply<typeof fileSchema>;
export type Turn = Reply<typeof turnSchema>;

export type Settings = Record<"agent" | "runtime" | "model" | "mode", string>;

export interface Runtime {
  id: string;
  title: string;
  problem?: string;
}
