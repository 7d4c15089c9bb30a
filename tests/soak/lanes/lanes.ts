// A lane is one way into the gateway, to one agent: a chat, an HTTP session, a webhook or the scheduler.
import { until } from "../wait.ts";
import type { Chat } from "./platforms.ts";

export const WEBHOOK_TOKEN = "dummy-webhook-token";

export interface Lane {
  source: string;
  agent: string;
  /** Where outcomes arrive. Without one, the sender fetches them. */
  chat?: Chat;
  open?(): Promise<unknown>;
  /** False if the sender cannot know whether it was taken. */
  send(text: string, name: string): Promise<boolean>;
  /** The rest is absent where nobody is watching. A decision or a cancel may get lost, and is then made again. */
  showsRequest?(approvalId: string, name: string): boolean;
  decide?(approvalId: string, allows: boolean): Promise<unknown>;
  cancel?(turnId: string): Promise<unknown>;
}

function postUntilTaken(gateway, path, body, options?) {
  return until(`${path} to be taken`, async () => (await gateway.request("POST", path, body, options)).status < 300);
}

export function chatLane(source: string, agent: string, chat: Chat): Lane {
  return {
    source,
    agent,
    chat,
    async open() {
      await chat.say(`/agent set ${agent}`);
      await until(`${source} to answer`, () => chat.texts().length > 0);
    },
    async send(text) {
      await chat.say(text);
      return true;
    },
    showsRequest(approvalId, name) {
      if (chat.newestCard) return chat.newestCard()?.includes(name);
      return chat.texts().some((text) => text.includes(`/approve ${approvalId}`));
    },
    async decide(approvalId, allows) {
      if (chat.press) chat.press(allows ? "Allow once" : "Deny");
      else await chat.say(`${allows ? "/approve" : "/deny"} ${approvalId}`);
    },
    cancel: async () => chat.say("/cancel"),
  };
}

export function httpLane(gateway, agent: string): Lane {
  const post = (path, body?) => gateway.request("POST", `/api/v1/${path}`, body);
  return {
    source: "http",
    agent,
    open: () => postUntilTaken(gateway, "/api/v1/sessions/create", { session_id: agent, agent }),
    send: (query, name) =>
      postUntilTaken(gateway, `/api/v1/sessions/${agent}/turns`, { query }, { headers: { "idempotency-key": name } }),
    showsRequest: () => true,
    decide: (approvalId, allows) => post(`approvals/${approvalId}`, { decision: allows ? "allow" : "deny" }),
    cancel: (turnId) => post(`turns/${turnId}/cancel`),
  };
}

export function webhookLane(gateway, agent: string, chat: Chat): Lane {
  const options = (name) => ({ token: WEBHOOK_TOKEN, headers: { "idempotency-key": name } });
  return {
    source: "webhook",
    agent,
    chat,
    send: (order, name) => postUntilTaken(gateway, `/webhook/${agent}/${agent}`, { order }, options(name)),
  };
}

/** Making a job has no idempotency key, so it is tried only once. */
export function jobLane(gateway, agent: string, chat: Chat): Lane {
  return {
    source: "job",
    agent,
    chat,
    async send(task, name) {
      const job = { name, task, agent, schedule: "in 1 second", deliver: chat.identity };
      const reply = await gateway.request("POST", "/api/v1/scheduler/jobs", job).catch(() => undefined);
      return reply?.status < 300;
    },
  };
}
