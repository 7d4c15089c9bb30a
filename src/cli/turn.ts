import type { z } from "zod";
import { messageOf } from "../core/errors.ts";
import type { TurnEvent } from "../core/events.ts";
import type { sessionReply } from "../http/routes/sessions.ts";
import type { turnSchema } from "../http/turn-view.ts";
import { type Client, connectionLost } from "./client.ts";
import type { Connection } from "./connect.ts";
import type { Keyboard } from "./keyboard.ts";
import { note } from "./output.ts";
import { putRequest } from "./requests.ts";

export const INTERRUPTED_EXIT_CODE = 130;

type SessionView = z.output<typeof sessionReply>;
export type SessionOptions = Partial<Pick<SessionView, "agent" | "runtime" | "model" | "mode">>;
export type Outcome = z.output<typeof turnSchema>;

type StreamEvent =
  TurnEvent | { type: "start"; turn_id: string } | ({ type: "done" | "error"; message?: string } & Outcome);

const noteError = (error: unknown) => note(messageOf(error));
export const sessionPath = (id: string) => `/api/v1/sessions/${encodeURIComponent(id)}`;

export function openSession(client: Client, id: string | undefined, options: SessionOptions): Promise<SessionView> {
  const { agent, runtime, model, mode } = options;
  return client.post("/api/v1/sessions/create", { session_id: id, agent, runtime, model, mode });
}

export interface TurnWish {
  session: string;
  query: string;
  /** Absent when nobody is at a terminal. */
  keyboard?: () => Keyboard;
  watch?(event: StreamEvent): void;
}

/** Runs one message to its end. Ctrl-C cancels it, and a second one leaves without waiting. */
export async function runTurn(connection: Connection, wish: TurnWish): Promise<Outcome> {
  const { session, query, watch } = wish;
  const { client } = connection;
  const withdrawals = new Map<string, AbortController>();
  // Approvals and questions are put to the person one at a time.
  let requests = Promise.resolve();
  let turnId: string | undefined;
  let isCancelled = false;
  const cancel = () => {
    if (turnId) client.post(`/api/v1/turns/${turnId}/cancel`).catch(noteError);
  };
  const interrupt = () => {
    if (isCancelled) process.exit(INTERRUPTED_EXIT_CODE);
    isCancelled = true;
    cancel();
  };
  process.on("SIGINT", interrupt);
  try {
    for await (const event of client.events<StreamEvent>(`${sessionPath(session)}/stream`, { query })) {
      watch?.(event);
      if (event.type === "start") {
        turnId = event.turn_id;
        if (isCancelled) cancel();
      } else if (event.type === "approval" || event.type === "question") {
        const withdrawal = new AbortController();
        withdrawals.set(event.id, withdrawal);
        requests = requests.then(() => putRequest(connection, wish, event, withdrawal.signal)).catch(noteError);
      } else if (event.type === "answered") {
        withdrawals.get(event.id)?.abort();
      } else if (event.type === "tool" && event.tool === "mesh" && !watch) {
        // Otherwise a wait for a sleeping peer would look like a hang.
        note(event.summary, "dim");
      } else if (event.type === "file") {
        note(`The agent sent ${event.name}: GET /api/v1/files/${event.id}`);
      } else if (event.type === "done" || event.type === "error") {
        const { type: _type, message, ...outcome } = event;
        return { ...outcome, error: message };
      }
    }
    throw connectionLost("it stopped before the turn ended");
  } finally {
    process.off("SIGINT", interrupt);
    for (const withdrawal of withdrawals.values()) withdrawal.abort();
    await requests;
  }
}
