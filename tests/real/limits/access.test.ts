// The limits of the HTTP API, just below and far above, in a gateway with little memory.
import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { connect } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { as, getter, openStream, statusOf, USERS } from "../../http/support.ts";
import { OWNER_TOKEN, startGateway } from "../../support/gateway.ts";

const MB = 2 ** 20;
const start = (config) => startGateway({ users: USERS, ...config }, { NODE_OPTIONS: "--max-old-space-size=200" });
const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

/** Sends a request's head, and reads nothing unless asked. */
function open(gateway, line, { token = OWNER_TOKEN, length = 0 } = {}) {
  const socket = connect(new URL(gateway.url).port, "127.0.0.1").on("error", () => {});
  onTestFinished(() => void socket.destroy());
  socket.write(
    `${line} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ${token}\r\nContent-Length: ${length}\r\n\r\n`,
  );
  return socket;
}

test("bodies: size, values, nesting, and how many arrive at once", async () => {
  const gateway = await start();
  async function said(path, body) {
    const reply = await gateway.request("POST", path, body);
    return reply.body.error?.message ?? reply.status;
  }
  const create = (extra) => said("/api/v1/sessions/create", `{"session_id":"s","extra":${extra}}`);
  const nested = (depth) => "[".repeat(depth) + "]".repeat(depth);
  expect(await create(`"${"x".repeat(4 * MB - 100)}"`)).toBe(200);
  expect(await create(`"${"x".repeat(60 * MB)}"`)).toContain("larger than 4096 kB");
  expect(await create(nested(63))).toBe(200);
  expect(await create(`[${"1,".repeat(49_990)}1]`)).toBe(200);
  const complete = (body) => said("/v1/chat/completions", body);
  expect(await complete(nested(9 * MB))).toContain("64 levels");
  expect(await complete(`[${"{},".repeat(6 * MB)}{}]`)).toContain("50000 values");
  const chat = (size) => ({ model: "main", messages: [{ role: "user", content: "hi" }], extra: "x".repeat(size) });
  expect(await complete(chat(19 * MB))).toBe(200);
  expect(await complete(chat(60 * MB))).toContain("larger than 20480 kB");

  // Strangers who never finish their webhooks hold only so much, and shut out neither users nor small events.
  const almost = Buffer.alloc(4 * MB - 1);
  const refusals = [];
  await times(60, () => {
    const socket = open(gateway, "POST /webhook/main", { token: "none", length: 4 * MB });
    socket.on("data", (reply) => refusals.push(String(reply))).write(almost);
  });
  await expect.poll(() => refusals.filter((reply) => reply.includes("open at once")).length).toBeGreaterThan(43);
  expect(await create(`"${"x".repeat(3 * MB)}"`)).toBe(200);
  expect((await gateway.request("POST", "/api/v1/auth/codes", { user: "ana" }, { token: null })).status).toBe(202);
});

test("uploads, downloads and long transcripts", async () => {
  const gateway = await start({ agents: { main: { mode: "yolo" } } });
  await gateway.execute("/status", "s");
  const upload = (megabytes) =>
    fetch(`${gateway.url}/api/v1/sessions/s/files?name=a.bin`, {
      method: "POST",
      headers: { authorization: `Bearer ${OWNER_TOKEN}` },
      body: new Blob(Array(megabytes).fill(Buffer.alloc(MB))).stream(),
      duplex: "half",
    }).then((response) => response.json());
  const { url, size } = await upload(100);
  expect(size).toBe(100 * MB);
  expect((await upload(130)).error.message).toContain("at most 100 MB");
  const [announced] = await once(open(gateway, "POST /api/v1/sessions/s/files?name=a", { length: 2 ** 40 }), "data");
  expect(String(announced)).toMatch(/^HTTP\/1.1 413/);
  expect(readdirSync(gateway.home, { recursive: true }).filter((name) => name.endsWith("a.bin"))).toHaveLength(1);
  expect((await (await gateway.fetch("GET", url)).arrayBuffer()).byteLength).toBe(size);

  if (process.platform === "linux") {
    // Sockets are left out: after a cancel, fetch can open spare ones that stay for a minute and a half.
    const handles = () => spawnSync("ls", ["-l", `/proc/${gateway.process.pid}/fd`], { encoding: "utf8" }).stdout;
    expect(handles()).toContain("trunkline.db");
    await times(30, () => statusOf(gateway.url + url, { authorization: `Bearer ${OWNER_TOKEN}` }, "HEAD"));
    await times(30, async () => (await gateway.fetch("GET", url)).body.cancel());
    await expect.poll(handles).not.toContain("a.bin");
  }

  // A page of long messages is cut short, and leads on to the rest.
  const messages = [
    ...Array(20).fill({ role: "assistant", content: "x".repeat(1_000_000) }),
    { role: "user", content: "hi" },
  ];
  await gateway.request("POST", "/v1/chat/completions", { model: "main", messages });
  const [{ session_id }] = (await getter(gateway)("/api/v1/history/sessions")).sessions;
  const pages = [];
  for (let before = 2 ** 31; before; before = pages.at(-1).next_before) {
    pages.push(await getter(gateway)(`/api/v1/history/sessions/${session_id}/messages?before=${before}`));
  }
  expect(pages.length).toBeGreaterThan(3);
  expect(pages.flatMap((page) => page.messages)).toHaveLength(22);
});

test("streams that are never read, their number, and the rate of requests", async () => {
  const gateway = await start({ limits: { requestsPerMinute: 300 } });
  const [ana, ben] = [await as(gateway, "ana"), await as(gateway, "ben")];
  const watch = (who) => openStream(gateway, "GET", "/api/v1/events?chunks=true", undefined, who);
  const reader = await watch(ana);
  const deaf = await times(199, async () => {
    const socket = open(gateway, "GET /api/v1/events?chunks=true", ana);
    await once(socket, "readable");
    return socket;
  });
  await gateway.request("POST", "/api/v1/sessions/create", { session_id: "s" }, ana);
  const refused = await gateway.request("POST", "/api/v1/sessions/s/stream", { query: "hi" }, ana);
  expect(refused.body.error.message).toContain("200 streams open");
  const a2a = async (method) => (await gateway.request("POST", "/a2a", { jsonrpc: "2.0", id: 1, method }, ana)).status;
  expect([await a2a("message/stream"), await a2a("tasks/cancel")]).toEqual([429, 200]);
  expect((await getter(gateway, ana)("/api/v1/activity")).turns).toEqual([]);

  // Each of those who read nothing is sent 7 MB, which is more than the system's buffers take.
  for (const socket of deaf.splice(40)) socket.destroy();
  for (let turn = 0; turn < 8; turn++) await gateway.execute(`SAY[[${"x".repeat(900_000)}]]`, "s", ana);
  await expect.poll(() => reader.text.split("event: finished").length - 1).toBe(8);
  for (const socket of deaf) socket.resume();
  await expect.poll(() => deaf.filter(({ closed }) => closed).length).toBeGreaterThan(25);
  expect(reader.ended).toBe(false);

  const status = async (who) => (await gateway.request("GET", "/agents", undefined, who)).status;
  const statuses = [];
  for (let batch = 0; batch < 10; batch++) statuses.push(...(await times(60, () => status(ben))));
  expect([200, 429].map((wanted) => statuses.filter((one) => one === wanted).length)).toEqual([300, 300]);
  expect([await status(ana), await status({ token: null }), await status()]).toEqual([200, 401, 200]);
});
