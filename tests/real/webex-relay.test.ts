// The Webex relay against a real RabbitMQ, which this file starts on loopback with a scratch folder.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connect } from "amqplib";
import { expect, onTestFinished, test } from "vitest";
import { createChannel } from "../../src/channels/webex/index.ts";
import { RecordingHost } from "../support/channel-host.ts";
import { FakeWebex, person } from "../support/fake-webex.ts";
import { startGateway } from "../support/gateway.ts";

/** Debian's /usr/sbin/rabbitmq-server is a wrapper that switches to the system's user and folders. */
const SERVER = "/usr/lib/rabbitmq/bin/rabbitmq-server";
const PASSWORD = "dummy/p@ss%word";
const SECRET = "dummy-webhook-secret";
const BROKER_START = { timeout: 120_000, interval: 250 };

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

/** In a process group of its own, which ends with the test. Returns a function that kills it sooner. */
function run(command, env) {
  const child = spawn(command, [], { env, detached: true, stdio: "ignore" });
  const kill = async () => {
    if (child.exitCode !== null || child.signalCode !== null) return;
    process.kill(-child.pid, "SIGKILL");
    await once(child, "exit");
  };
  onTestFinished(kill);
  return kill;
}

async function prepareBroker() {
  const folder = mkdtempSync(join(tmpdir(), "trunkline-rabbitmq-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  const port = await freePort();
  const config = [`listeners.tcp.1 = 127.0.0.1:${port}`, "default_user = relay", `default_pass = ${PASSWORD}`];
  writeFileSync(join(folder, "rabbitmq.conf"), `${config.join("\n")}\n`);
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    ERL_EPMD_ADDRESS: "127.0.0.1",
    ERL_EPMD_PORT: String(await freePort()),
    RABBITMQ_NODENAME: "relay@localhost",
    RABBITMQ_DIST_PORT: String(await freePort()),
    RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS: "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}",
    RABBITMQ_CONFIG_FILE: join(folder, "rabbitmq.conf"),
    RABBITMQ_CONF_ENV_FILE: join(folder, "none"),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, "plugins"),
    RABBITMQ_MNESIA_BASE: join(folder, "data"),
    RABBITMQ_LOG_BASE: join(folder, "logs"),
  };
  run("epmd", env);
  async function use(work) {
    const connection = await connect({ hostname: "127.0.0.1", port, username: "relay", password: PASSWORD });
    return work(await connection.createConfirmChannel()).finally(() => connection.close());
  }
  return {
    relay: { url: `amqp://relay@127.0.0.1:${port}`, password: PASSWORD, queue: "webex" },
    start: () => run(SERVER, env),
    use,
    publish: (body, signature) =>
      use((channel) => {
        channel.sendToQueue("webex", Buffer.from(body), {
          persistent: true,
          headers: { "X-Spark-Signature": signature },
        });
        return channel.waitForConfirms();
      }),
  };
}

test("relayed webhooks are verified, kept until stored, and read again after an outage", async () => {
  const broker = await prepareBroker();
  const webex = await new FakeWebex().start();
  onTestFinished(() => webex.close());
  for (const resource of ["messages", "attachmentActions"]) {
    webex.webhooks.push({ resource, status: "active", secret: SECRET });
  }
  webex.push = (_url, body, signature) => broker.publish(body, signature);
  const owner = person("Owner");
  const chat = webex.direct(owner);
  const settings = { apiUrl: webex.url, token: webex.token, webhookSecret: SECRET, relay: broker.relay };

  // With no second sweep, only the relay can bring a message.
  const host = new RecordingHost();
  const channel = createChannel(settings, host, {
    sweepMs: 600_000,
    pollMs: 600_000,
    firstRetryMs: 600_000,
    maxRetryMs: 600_000,
    graceMs: 0,
  });
  onTestFinished(() => channel.stop());
  channel.start();
  await expect.poll(() => channel.health().problem).toContain("RabbitMQ");
  const killBroker = broker.start();
  await expect.poll(() => channel.health().state, BROKER_START).toBe("ok");

  await broker.publish("{}", "00");
  chat.say("one");
  await expect.poll(() => host.texts()).toEqual(["one"]);
  expect(host.logLines.join()).toContain("X-Spark-Signature is missing or wrong");

  await broker.use((other) => other.deleteQueue("webex"));
  await expect.poll(() => channel.health().state).toBe("degraded");
  await expect.poll(() => channel.health().state).toBe("ok");

  host.diskFull = true;
  chat.say("two");
  await expect.poll(() => host.refusedWrites).toBeGreaterThan(1);
  await killBroker();
  await expect.poll(() => channel.health().problem).toContain("RabbitMQ");
  host.diskFull = false;
  broker.start();
  await expect.poll(() => [...new Set(host.texts())], BROKER_START).toEqual(["one", "two"]);
  expect(host.logLines.join()).not.toContain(PASSWORD);
  await channel.stop();

  // A press is never swept for, so it shows that the built program reads the queue.
  const users = { owner: { role: "owner", ids: [`webex:${owner.id}`] } };
  const gateway = await startGateway({ users, channels: { webex: settings } });
  await expect.poll(async () => (await gateway.request("GET", "/health")).body.channels[0].state).toBe("ok");
  chat.say("RUN[[sh -c 'echo relayed-$((6*7))']]");
  await expect.poll(() => chat.shown().flatMap(({ buttons }) => buttons)).toContain("Allow once");
  chat.press("Allow once");
  await expect.poll(() => chat.texts().join()).toContain("relayed-42");
}, 300_000);
