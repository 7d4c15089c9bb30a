import { messageOf } from "../core/errors.ts";
import type { TurnEvent } from "../core/events.ts";
import type { TurnState } from "../core/turn.ts";
import { type Client, connectionLost } from "./client.ts";
import type { Connection } from "./connect.ts";
import type { Keyboard } from "./keyboard.ts";
import { note } from "./output.ts";
import { Requests } from "./requests.ts";

export const INTERRUPTED_EXIT_CODE = 130;

export interface SessionOptions {
  agent?: string;
  runtime?: string;
  model?: string;
  mode?: string;
}

export type SessionView = Required<SessionOptions> & { session_id: string };

export interface Outcome {
  state: TurnState;
  response?: string;
  error?: string;
  notes?: string[];
  switch_to?: string;
}

type StreamEvent =
  TurnEvent | { type: "start"; turn_id: string } | ({ type: "done" | "error"; message?: string } & Outcome);

export const sessionPath = (id: string) => `/api/v1/sessions/${encodeURIComponent(id)}`;

export function openSession(client: Client, id: string | undefined, options: SessionOptions): Promise<SessionView> {
  const { agent, runtime, model, mode } = options;
  return client.post("/api/v1/sessions/create", { session_id: id, agent, runtime, model, mode });
}

interface TurnWish {
  session: string;
  query: string;
  /** Absent when nobody is at a terminal. */
  keyboard?: () => Keyboard;
  watch?(event: StreamEvent): void;
}

/** Runs one message to its end. Ctrl-C cancels it, and a second one leaves without waiting. */
export async function runTurn(connection: Connection, { session, query, keyboard, watch }: TurnWish): Promise<Outcome> {
  const { client } = connection;
  const requests = new Requests(connection, session, keyboard);
  let turnId: string | undefined;
  let isCancelled = false;
  const cancel = () => {
    if (turnId) client.post(`/api/v1/turns/${turnId}/cancel`).catch((error) => note(messageOf(error)));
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
        requests.add(event);
      } else if (event.type === "answered") {
        requests.withdraw(event.id);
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
    await requests.close();
  }
}
