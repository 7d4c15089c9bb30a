// A gateway with a caller of each role, in which the trusted member Ana has one of everything. All of it says "pelican".
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { OWNER_TOKEN } from "../support/gateway.ts";
import { startTelegramGateway, USERS } from "../support/telegram-gateway.ts";
import { getter, submit } from "./support.ts";

const ANA = { id: 1005, name: "Ana" };

async function fill(gateway, bot, ana) {
  const get = getter(gateway, ana);
  const post = async (path, body) => (await gateway.request("POST", `/api/v1/${path}`, body, ana)).body;
  mkdirSync(join(gateway.workspace(), "skills/tea"), { recursive: true });
  writeFileSync(join(gateway.workspace(), "skills/tea/SKILL.md"), "---\ndescription: Tea\n---\nBoil water.");
  const turn = await gateway.execute('pelican CALL[[Write {"file_path":"a.txt","content":"a"}]]', "hers", ana);
  await gateway.request("PUT", "/api/v1/memory?private=true", { content: "pelican" }, ana);

  for (const text of ["/search pelican", "/status"]) {
    bot.failWhen("sendMessage", () => true, { status: 403, description: "Forbidden: blocked" });
    bot.privateChat(ANA).say(text);
  }
  await submit(gateway, "asking", 'CALL[[ask_user {"question":"pelican?"}]]', ana);
  const background = await post("background-tasks", { prompt: "RUN[[touch pelican]]" });
  await expect.poll(() => get("/api/v1/stats")).toMatchObject({ approvals: 2, undelivered: 2 });

  const { approvals, questions } = await get("/api/v1/approvals");
  return {
    turn: turn.turn_id,
    background: background.task_id,
    approval: approvals[0].id,
    question: questions[0].id,
    deliveries: (await get("/api/v1/deliveries")).deliveries.map(({ id }) => encodeURIComponent(id)),
    file: (await post("sessions/hers/files?name=pelican.txt", "pelican")).id,
    job: (await post("scheduler/jobs", { name: "pelican", task: "pelican", schedule: "0 9 1 1 *" })).id,
    task: (await post("tasks", { title: "pelican" })).id,
    reading: (await post("content", { title: "pelican" })).id,
    wiki: await post("wiki", { content: "pelican" }),
    brain: await post("brain", { content: "pelican" }),
  };
}

export async function startPopulated(config = {}) {
  const { gateway, bot } = await startTelegramGateway({
    users: { ...USERS, trusted: { trusted: true }, ana: { trusted: true, ids: [`telegram:${ANA.id}`] } },
    agents: { main: { rateLimit: { perMinute: 100_000, perHour: 100_000 } } },
    limits: { requestsPerMinute: 100_000 },
    webhooks: { signed: { secret: "dummy-webhook-secret" } },
    ...config,
  });
  const issue = async (body) => (await gateway.request("POST", "/api/v1/tokens", body)).body;
  const tokens = {
    nobody: null,
    peer: (await issue({ user: "trusted", peer: true })).token,
    guest: await gateway.tokenFor("guest"),
    member: await gateway.tokenFor("member"),
    trusted: await gateway.tokenFor("trusted"),
    owner: OWNER_TOKEN,
  };
  const ana = { token: await gateway.tokenFor("ana") };
  const hers = { ...(await fill(gateway, bot, ana)), token: (await issue({ user: "ana" })).id };
  return { gateway, tokens, ana, hers, document: await getter(gateway)("/api/v1/openapi.json") };
}

/** The document's operations, by names such as `GET /health`. */
export function operationsOf({ paths }) {
  return Object.fromEntries(
    Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => [`${method.toUpperCase()} ${path}`, operation]),
    ),
  );
}

export function send(gateway, token, method, path, body) {
  const headers = token ? { authorization: `Bearer ${token}` } : {};
  return fetch(gateway.url + path, { method, headers, body: JSON.stringify(body), redirect: "manual" });
}

/** A stream is left at once. */
export async function readReply(response) {
  if (response.headers.get("content-type") !== "text/event-stream") return response.text();
  await response.body.cancel();
  return "";
}
