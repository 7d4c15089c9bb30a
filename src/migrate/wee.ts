import { existsSync } from "node:fs";
import { join } from "node:path";
import { resolvePath } from "../config/config.ts";
import { newSecret } from "../core/ids.ts";
import { type Plan, secret } from "./plan.ts";
import { at, type Data, entries, list, object, positive, readData, readEnv, text, texts } from "./read.ts";
import { placeWorkspace } from "./workspace.ts";

type Env = ReturnType<typeof readEnv>;

interface Wee {
  plan: Plan;
  env: Env;
  /** By their names at the source. */
  agents: Map<string, string>;
  defaultAgent: string;
}

function addAgents(plan: Plan, env: Env, connectors: Data[]): Wee {
  const file = resolvePath(plan.folder, env.AGENTS_CONFIG ?? "agents.json");
  const agents = new Map<string, string>();
  for (const [index, entry] of list(at(readData(file), "agents"))
    .map(object)
    .entries()) {
    plan.attempt(`Agent ${index + 1} of agents.json`, () => {
      const [name, path] = [text(entry.name), text(entry.path)];
      if (!name || !path) throw new Error('It needs a "name" and a "path".');
      if (entry.enabled === false) throw new Error(`${name} is switched off.`);
      const id = plan.agent(name);
      const connector = connectors.find((one) => one.default_agent === name);
      plan.set(`agents.${id}`, {
        description: text(entry.description),
        workspace: placeWorkspace(plan, id, resolvePath(plan.folder, path)),
        runtime: text(entry.runtime, env.COPILOT_DEFAULT_RUNTIME, "copilot"),
        model: text(entry.model, ...(entry.runtime ? [] : [env.COPILOT_DEFAULT_MODEL, connector?.default_model])),
        mode: "ask",
        timeout: positive(env.COMMAND_TIMEOUT),
      });
      plan.noteBypass(id);
      agents.set(name, id);
    });
  }
  const defaultAgent = agents.get(env.COPILOT_DEFAULT_AGENT ?? "orchestrator") ?? [...agents.values()][0];
  if (!defaultAgent) throw new Error(`${file} has no agent that can be used.`);
  plan.setDefaultAgent(defaultAgent);
  return { plan, env, agents, defaultAgent };
}

function addPeople({ plan, env, agents }: Wee, channel: string, connector: Data): void {
  const allowed = texts(connector.allowed_users);
  const pins = new Map(entries(connector.pinned_users));
  const schedulers = texts(env[`SCHEDULER_ALLOWED_${channel.toUpperCase()}`]);
  if (allowed.length === 0) plan.noteOpenDoor(channel);
  // A pin lets nobody in who is missing from an allowlist.
  for (const id of new Set(allowed.length > 0 ? allowed : pins.keys())) {
    const { agent, runtime, model } = pins.get(id) ?? {};
    const pinned = text(agent) && plan.agent(String(agent));
    plan.addUser(channel, id, {
      agents: pinned ? undefined : [...agents.values()],
      pin: pins.has(id) ? { agent: pinned, runtime: text(runtime), model: text(model) } : undefined,
      schedule: schedulers.includes(id),
    });
  }
  const yolo = texts(connector.yolo_allowed_users).join(", ") || "Everyone";
  plan.tighten(
    `${yolo} on ${channel} could switch to yolo. Now all are members, and only those listed by id may schedule.`,
    'Under "users", give yourself "role": "owner", and others "maxMode": "yolo" or "schedule": true.',
  );
}

function relayOf({ plan, env }: Wee, connector: Data): Data {
  const host = text(connector.rabbitmq_host);
  if (!host) return {};
  const port = text(connector.rabbitmq_port, 5672);
  const user = encodeURIComponent(text(connector.rabbitmq_user) ?? "guest");
  const vhost = encodeURIComponent(text(connector.rabbitmq_vhost) ?? "/");
  const scheme = connector.rabbitmq_ssl === true || port === "5671" ? "amqps" : "amqp";
  plan.tighten(
    "Webhooks from the Webex relay must now be signed.",
    "Register them with the secret that channels.webex.webhookSecret names in .env.",
  );
  return {
    webhookSecret: secret(newSecret()),
    relay: {
      url: `${scheme}://${user}@${host}:${port}/${vhost}`,
      password: secret(text(connector.rabbitmq_password, env.RABBITMQ_PASSWORD)),
      queue: text(connector.rabbitmq_queue),
    },
  };
}

function addConnector(wee: Wee, channel: string, connector: Data): void {
  const { plan, env, agents, defaultAgent } = wee;
  const token = secret(text(connector.token, env[`${channel.toUpperCase()}_BOT_TOKEN`]));
  if (!token && Object.keys(connector).length === 0) return;
  const bot = { token, agent: agents.get(text(connector.default_agent) ?? "") ?? defaultAgent };
  if (!token) plan.leave(`The ${channel} bot`, `It has no token. Run \`trunkline channel add ${channel}\`.`);
  else if (channel === "telegram") plan.addBot("telegram", "main", bot, true);
  else plan.set("channels.webex", { enabled: false, ...bot, ...relayOf(wee, connector) }, true);
  addPeople(wee, channel, connector);
}

function addJob({ plan, env, defaultAgent }: Wee, job: Data): void {
  const name = text(job.id, job.name) ?? "job";
  const [channel, identity] = [text(at(job.created_by, "channel")), text(at(job.created_by, "identity"))];
  const creator = identity && `${channel}:${identity}`;
  // A job in the config runs with an owner's rights, which its creator may not have.
  const isOwners = !creator || plan.destination.owners.includes(creator);
  const wasOn = job.enabled !== false && env.SCHEDULER_ENABLED?.toLowerCase() !== "false";
  const isOnce = job.recurring === false || /^in /i.test(text(job.schedule) ?? "");
  const value = {
    name: text(job.name),
    prompt: text(job.task),
    schedule: isOnce ? text(job.next_run)?.replace(/\.\d+/, "") : text(job.schedule, job.cron),
    timezone: "UTC",
    agent: text(job.agent) ? plan.agent(String(job.agent)) : defaultAgent,
    runtime: text(job.runtime),
    model: text(job.model),
    mode: job.mode === "yolo" ? "ask" : "restricted",
    notify: job.notify === true,
    deliver: channel === "telegram" || channel === "webex" ? creator : undefined,
  };
  if (job.mode === "command") throw new Error("It runs a shell command. Make it a job's `precheck`.");
  const key = plan.addActive("crons", name, value, wasOn && isOwners);
  if (wasOn && !isOwners) {
    const what = `The job ${key} stays off: ${creator} made it, and here it would run as an owner.`;
    plan.tighten(what, `Read it, then run \`trunkline cron enable ${key}\`.`);
  }
}

export function readWee(plan: Plan): void {
  const env = readEnv(plan.folder);
  const connectors = ["telegram", "webex"].map((channel) => {
    const file = join(plan.folder, `${channel}_config.json`);
    return { channel, settings: plan.attempt(`The ${channel} bot`, () => object(readData(file))) };
  });
  const wee = addAgents(
    plan,
    env,
    connectors.map(({ settings }) => settings ?? {}),
  );
  for (const { channel, settings } of connectors) if (settings) addConnector(wee, channel, settings);

  const usual = [join(plan.folder, ".task-scheduler/jobs.json"), join(plan.folder, "../.task-scheduler/jobs.json")];
  const file = env.SCHEDULER_JOBS_FILE ? resolvePath(plan.folder, env.SCHEDULER_JOBS_FILE) : usual.find(existsSync);
  if (!file || !existsSync(file))
    plan.leave("Jobs", "No jobs.json was found. Name it in SCHEDULER_JOBS_FILE in Wee's .env.");
  const jobs = file && plan.attempt("Jobs", () => at(readData(file), "jobs"));
  for (const job of list(jobs).map(object)) plan.attempt(`The job ${text(job.id, job.name)}`, () => addJob(wee, job));
  plan.leave("The API's address, key and rate limits, and past chats", "This gateway has its own: see `node.bind`.");
}
