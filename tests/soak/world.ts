// Puts the fakes, the agents and the lanes around one gateway.
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { SCRIPTED_CLAUDE } from "../support/gateway.ts";
import { startModelStub } from "../support/model-stub/index.ts";
import { putFiles, realClis } from "../support/real-clis.ts";
import { chatLane, httpLane, jobLane, type Lane, WEBHOOK_TOKEN, webhookLane } from "./lanes/lanes.ts";
import { startPlatforms } from "./lanes/platforms.ts";
import { INSIDE, type Subject } from "./subject.ts";
import { until } from "./wait.ts";

const SCRIPTED_ACP = fileURLToPath(new URL("../support/scripted-acp.mjs", import.meta.url));
const SCRIPTED_AGENTS = {
  api: { runtime: "api", provider: "stub", model: "stub-model" },
  "scripted-claude": { runtime: "claude", env: { SOAK_CLAUDE: SCRIPTED_CLAUDE } },
  "scripted-acp": { runtime: "acp" },
};
const MANY = 1_000_000;
const EVERY_AGENT = { allow: ["act"], rateLimit: { perMinute: MANY, perHour: MANY } };

/** The action of the job that runs all along. */
export const TICK = "tick";
export const isReal = (lane: Lane) => lane.agent in realClis;

function realAgents(modelUrl: string, folder: string) {
  const entries = Object.entries(realClis).map(([runtime, signIn]) => {
    const home = join(folder, runtime);
    // Codex runs commands in a login shell, which resets the PATH.
    putFiles(home, { ".profile": `PATH="${INSIDE}:$PATH"` });
    return [runtime, { runtime, env: signIn(modelUrl, home) }];
  });
  return Object.fromEntries(entries);
}

function makeLanes(gateway, platforms, real: string[]): Lane[] {
  let people = 0;
  const newChat = (source) => platforms[source].open(++people);
  const sources = Object.keys(platforms);
  const scripted = Object.keys(SCRIPTED_AGENTS).flatMap((agent) => [
    ...sources.map((source) => chatLane(source, agent, newChat(source))),
    httpLane(gateway, agent),
    webhookLane(gateway, agent, newChat("telegram")),
    jobLane(gateway, agent, newChat("telegram")),
  ]);
  return [...scripted, ...real.map((agent, index) => chatLane(sources[index], agent, newChat(sources[index])))];
}

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

function configOf(lanes: Lane[], platforms, agents, modelUrl: string) {
  const people = lanes.filter(({ chat }) => chat).map(({ chat }) => ({ role: "owner", ids: [chat.identity] }));
  const webhooks = lanes
    .filter(({ source }) => source === "webhook")
    .map(({ agent, chat }) => [agent, { token: WEBHOOK_TOKEN, mode: "ask", agents: [agent], deliver: chat.identity }]);
  return {
    node: { publicUrl: "https://gateway.example" },
    limits: { requestsPerMinute: MANY },
    usage: { unattended: {} },
    // Every run is kept, to be counted at the end.
    scheduler: { keepRuns: MANY, pauseAfterFailures: MANY },
    crons: { tick: { schedule: "every 3 seconds", agent: "api", prompt: `RUN[[act ${TICK}]]`, notify: false } },
    providers: { stub: { baseUrl: `${modelUrl}/v1` } },
    runtimes: {
      claude: { command: join(INSIDE, "either-claude") },
      acp: { command: process.execPath, args: [SCRIPTED_ACP, "acp"] },
    },
    agents: mapValues(agents, (agent) => ({ ...EVERY_AGENT, ...agent })),
    users: Object.fromEntries(people.map((user, index) => [`person${index}`, user])),
    channels: mapValues(platforms, ({ settings }) => settings),
    webhooks: Object.fromEntries(webhooks),
  };
}

export async function startWorld(subject: Subject, { folder, withRealClis }) {
  const { gateway } = subject;
  const model = await startModelStub();
  const platforms = await startPlatforms(gateway);
  const real = withRealClis ? realAgents(model.url, folder) : {};
  const lanes = makeLanes(gateway, platforms, Object.keys(real));
  gateway.configure(configOf(lanes, platforms, { ...SCRIPTED_AGENTS, ...real }, model.url));

  await subject.start();
  await until("every channel to connect", async () => {
    const { channels } = (await gateway.request("GET", "/health")).body;
    return channels.filter(({ state }) => state === "ok").length === Object.keys(platforms).length;
  });
  await Promise.all(lanes.map((lane) => lane.open?.()));
  const recover = () => {
    for (const farEnd of [model, ...Object.values(platforms)]) farEnd.recover();
  };
  return { model, platforms, lanes, recover };
}
