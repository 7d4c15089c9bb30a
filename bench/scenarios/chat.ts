import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { inProject, type Lab } from "../lab.ts";
import { medianOf, using } from "../measure.ts";
import type { Scenario } from "../scenario.ts";
import type { Subject } from "../subjects/subject.ts";

const PAUSE_MS = 100;
const PATIENCE_MS = 30_000;

interface Legs {
  toRuntimeMs: number;
  toSendMs: number;
}

/** Stands in front of the scripted model, to note when each request came and when its answer left. */
async function startTap(modelUrl: string) {
  const calls: { body: string; askedAtMs: number; answeredAtMs: number }[] = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const askedAtMs = Date.now();
    const reply = await fetch(modelUrl + request.url, { method: "POST", body });
    const answer = await reply.text();
    calls.push({ body, askedAtMs, answeredAtMs: Date.now() });
    response.writeHead(reply.status, { "content-type": reply.headers.get("content-type") ?? "" }).end(answer);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { calls, server, url: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}

async function waitFor<Value>(what: string, find: () => Value | undefined): Promise<Value> {
  const deadlineMs = Date.now() + PATIENCE_MS;
  while (Date.now() < deadlineMs) {
    await sleep(PAUSE_MS);
    const value = find();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for ${what}.`);
}

async function timeLeg(leg: keyof Legs, subject: Subject, lab: Lab): Promise<number> {
  // By a computed path, which keeps test code out of the type check.
  const { startFakeTelegram } = await import(inProject("tests/support/fake-telegram/index.ts"));
  const platform = await startFakeTelegram();
  const tap = await startTap(lab.modelUrl);
  const bot = platform.addBot();
  const person = { id: 1001, name: "Owner" };
  const chat = bot.privateChat(person);
  const sends = (): { params: { text: string }; atMs: number }[] => bot.callsTo("sendMessage");

  async function exchange(): Promise<Legs> {
    await waitFor("the bot's poll", () => bot.polling);
    const expected = `answer-${randomUUID().slice(0, 8)}`;
    const saidAtMs = Date.now();
    chat.say(`SAY[[${expected}]]`);
    const send = await waitFor("the reply", () => sends().find(({ params }) => params.text === expected));
    const call = tap.calls.find(({ body }) => body.includes(expected));
    if (!call) throw new Error("The reply did not come from the model.");
    return { toRuntimeMs: call.askedAtMs - saidAtMs, toSendMs: send.atMs - call.answeredAtMs };
  }

  const telegram = { apiUrl: platform.url, token: bot.token, ownerId: person.id };
  const measuring = using(subject({ ...lab, modelUrl: tap.url }, { runtime: "api", telegram }), async () => {
    const sample = async () => (await exchange())[leg];
    await medianOf(5, sample);
    return medianOf(21, sample);
  });
  return measuring.finally(() => {
    tap.server.close();
    return platform.close();
  });
}

function scenario(name: string, title: string, leg: keyof Legs): Scenario {
  const measure: Scenario["measure"] = (subject, lab) => timeLeg(leg, subject, lab);
  return { name, title, unit: "ms", target: { value: 25 }, hasNoFloor: true, measure };
}

export const chatScenarios = [
  scenario("chat-in", "From a Telegram message to the model", "toRuntimeMs"),
  scenario("chat-out", "From the model's answer to Telegram", "toSendMs"),
];
