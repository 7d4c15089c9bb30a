import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { OWNER_TOKEN, startGateway } from "../support/gateway.ts";
import { as, getter, openStream, statusOf, submit, USERS } from "./support.ts";

test("a foreign Host or Origin is refused, a member sees no remedies, and a name that they took leads no owner there", async () => {
  const node = { publicUrl: "https://bot.example.com" };
  const runtimes = { claude: { command: "/nowhere/claude" } };
  const gateway = await startGateway({ users: USERS, node, runtimes });
  const owner = { authorization: `Bearer ${OWNER_TOKEN}` };
  const agents = `${gateway.url}/agents`;
  expect(await statusOf(agents, { ...owner, host: "bot.example.com", origin: node.publicUrl })).toBe(200);
  expect(await statusOf(agents, { ...owner, origin: gateway.url })).toBe(200);
  expect(await statusOf(agents, { ...owner, origin: "http://127.0.0.1:1" })).toBe(403);
  expect(await statusOf(agents, { ...owner, origin: "null" })).toBe(403);
  expect(await statusOf(`${gateway.url}/nowhere`, {})).toBe(401);
  expect(await getter(gateway, { token: null })("/health")).toEqual({ status: "ok" });

  const ana = await as(gateway, "ana");
  for (const path of ["/health", "/api/v1/runtimes", "/api/v1/connections"]) {
    const showsRemedy = async (who) =>
      JSON.stringify(await getter(gateway, who)(path)).includes("runtimes.claude.command");
    expect([await showsRemedy(), await showsRemedy(ana)], path).toEqual([true, false]);
  }
  await gateway.request("POST", "/api/v1/sessions/create", { session_id: "default" }, ana);
  for (const path of ["/api/v1/sessions/create", "/task"]) {
    const { body } = await gateway.request("POST", path, { session_id: "default", message: "hi" });
    expect(body.error.message).toContain("taken by someone else");
  }
});

test("a member sees only their own sessions, turns, files, approvals, search hits and events", async () => {
  const gateway = await startGateway({ users: USERS });
  const [ana, ben] = [await as(gateway, "ana"), await as(gateway, "ben")];
  const watch = (who) => openStream(gateway, "GET", "/api/v1/events?chunks=true", undefined, who);
  const [anaLive, benLive] = [await watch(ana), await watch(ben)];
  writeFileSync(join(gateway.workspace(), "a.txt"), "contents");
  await gateway.execute('pelican CALL[[send_file {"path":"a.txt"}]]', "hers", ana);
  const turn = await submit(gateway, "hers", "RUN[[touch x]]", ana);
  await expect.poll(() => anaLive.events().map(({ type }) => type)).toContain("approval");
  const idOf = (wanted) => anaLive.events().find(({ type }) => type === wanted).id;
  const [anaGets, benGets] = [getter(gateway, ana), getter(gateway, ben)];

  expect(await anaGets(`/api/v1/files/${idOf("file")}`)).toBe("contents");
  const hers = ["sessions/hers", "history/sessions/hers/messages", `turns/${turn}`, `files/${idOf("file")}`];
  for (const path of hers) expect((await anaGets(`/api/v1/${path}`)).error, path).toBeUndefined();
  for (const path of [...hers, `turns/${turn}/stream`]) {
    const { error } = await benGets(`/api/v1/${path}`);
    expect(error.code, path).toBe("not_found");
    if (path.startsWith("files")) expect(error.message).not.toContain("hers");
  }
  const post = async (path, body, who) => (await gateway.request("POST", `/api/v1/${path}`, body, who)).status;
  for (const action of ["execute", "stream", "turns"]) {
    expect(await post(`sessions/hers/${action}`, { query: "hi" }, ben)).toBe(404);
  }
  expect(await post(`turns/${turn}/cancel`, {}, ben)).toBe(404);
  expect(await post("sessions/create", { session_id: "hers" }, ben)).toBe(409);
  for (const path of ["/api/v1/history/sessions", "/api/v1/history/sessions?q=pelican"]) {
    expect((await anaGets(path)).sessions).toMatchObject([{ session_id: "hers", agent: "main" }]);
    expect((await benGets(path)).sessions).toEqual([]);
  }
  expect((await benGets("/api/v1/approvals")).approvals).toEqual([]);
  expect((await anaGets("/api/v1/approvals")).approvals).toMatchObject([{ session_id: "hers", may_answer: false }]);
  const decide = (who) => post(`approvals/${idOf("approval")}`, { decision: "allow" }, who);
  expect([await decide(ben), await decide(ana), await decide(), await decide()]).toEqual([403, 403, 200, 409]);

  expect((await gateway.execute("/search pelican", "his", ben)).response).toBe("Nothing was found.");
  expect((await gateway.execute("/resume hers", "his", ben)).error).toContain("no such conversation");
  for (const stream of [benLive, await watch({ ...ben, headers: { "last-event-id": "0" } })]) {
    await expect.poll(() => stream.events().filter(({ type }) => type === "finished").length).toBe(2);
    expect(new Set(stream.events().map((event) => event.session_id))).toEqual(new Set(["his"]));
  }
});

test("sign-out, revocation and blocking end a login, a token and their open streams", async () => {
  const gateway = await startGateway({ users: USERS });
  const link = (await gateway.request("POST", "/api/v1/auth/links", { user: "ana" })).body.url;
  await fetch(link, { method: "HEAD" });
  const setCookie = (await fetch(link, { redirect: "manual" })).headers.get("set-cookie");
  expect(setCookie).toMatch(/HttpOnly.*SameSite=Strict/);
  expect((await fetch(link)).status).toBe(401);
  const browser = { token: null, headers: { cookie: setCookie.split(";")[0] } };
  const me = (who) => getter(gateway, who)("/api/v1/auth/me");
  expect(await me(browser)).toMatchObject({ user: "ana", role: "member" });
  expect((await me({ ...browser, token: "wrong" })).error.code).toBe("unauthorized");

  const { id, token } = (await gateway.request("POST", "/api/v1/tokens", { user: "ana" })).body;
  expect(JSON.stringify(await getter(gateway)("/api/v1/tokens"))).not.toContain(token);
  expect((await gateway.request("POST", "/api/v1/auth/links", {}, { token })).status).toBe(403);
  const ben = await as(gateway, "ben");
  const turn = await submit(gateway, "long", "HANG[[]]", { token });
  const streams = [
    await openStream(gateway, "GET", "/api/v1/events", undefined, browser),
    await openStream(gateway, "GET", "/api/v1/events", undefined, ben),
    await openStream(gateway, "GET", `/api/v1/turns/${turn}/stream`, undefined, { token }),
  ];
  await expect.poll(() => streams.every(({ text }) => text.includes(": keepalive\n\n"))).toBe(true);
  await gateway.request("POST", "/api/v1/auth/logout", {}, browser);
  await gateway.request("DELETE", `/api/v1/tokens/${id}`);
  gateway.configure({ users: { ...USERS, ben: { blocked: true } } });
  for (const who of [browser, { token }, ben]) expect((await me(who)).error.code).toBe("unauthorized");
  await gateway.request("POST", `/api/v1/turns/${turn}/cancel`);
  await expect.poll(() => streams.every(({ ended }) => ended)).toBe(true);
  expect(streams.map(({ text }) => text).join()).not.toContain("cancelled");
});

test("no route, command or reset escapes a pin or a list of agents, and rates hold back all but owners", async () => {
  const agents = { main: { rateLimit: { perMinute: 1 } }, safe: {}, other: {} };
  const gateway = await startGateway({ agents, users: { ...USERS, kid: { pin: { agent: "safe", model: "small" } } } });
  const [kid, ana] = [await as(gateway, "kid"), await as(gateway, "ana")];
  const messages = [{ role: "user", content: "hi" }];
  for (const who of [kid, ana]) {
    for (const [path, body] of [
      ["/task", { agent: "OTHER", message: "hi" }],
      ["/api/v1/sessions/create", { agent: "other" }],
      ["/api/v1/sessions/create", { mode: "yolo" }],
      ["/v1/chat/completions", { model: "other", messages }],
    ]) {
      expect((await gateway.request("POST", path, body, who)).status, path).toBe(403);
    }
  }
  expect(await getter(gateway, kid)("/agents")).toMatchObject([{ id: "safe" }]);
  for (const command of ["/agent main", "/model set big", "/mode yolo", "!id"]) {
    expect((await gateway.execute(command, "k", kid)).error, command).toMatch(/pinned|owner/);
  }
  expect((await gateway.request("PATCH", "/api/v1/sessions/k", { agent: "other", model: "sonnet" })).status).toBe(200);
  for (const command of ["/new", "/session reset", "/model default"]) await gateway.execute(command, "k", kid);
  expect(await gateway.execute("hi", "k", kid)).toMatchObject({ agent: "safe", model: "small", response: "ok" });

  const task = async (who) => (await gateway.request("POST", "/task", { message: "hi" }, who)).status;
  expect([await task(ana), await task(ana), await task()]).toEqual([200, 429, 200]);
  gateway.configure({ limits: { requestsPerMinute: 2 } });
  const replies = [];
  for (const address of [1, 2, 3]) {
    const headers = { "x-forwarded-for": `10.0.0.${address}` };
    replies.push(await gateway.request("GET", "/agents", undefined, { token: null, headers }));
  }
  expect(replies.map(({ status }) => status)).toEqual([401, 401, 429]);
  expect(Number(replies[2].headers.get("retry-after"))).toBeGreaterThan(0);
  expect((await gateway.request("GET", "/agents")).status).toBe(200);
});
