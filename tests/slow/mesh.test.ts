// Two built gateways, each the other's peer.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { prepareGateway, startGateway } from "../support/gateway.ts";

/** Brackets are escaped, so that a directive inside the task is the delegate's and not the caller's. */
function delegate(agent, task) {
  const json = JSON.stringify({ agent, task }).replaceAll("[[", "\\u005b[").replaceAll("]]", "]\\u005d");
  return `CALL[[delegate ${json}]]`;
}

async function startPair() {
  const users = { peer: { trusted: true, maxMode: "yolo" }, helper: {}, kid: {} };
  const config = { agents: { main: { mode: "yolo", rateLimit: { perMinute: 100 } } }, users };
  const [near, far] = await Promise.all([startGateway(config), startGateway(config)]);
  const link = async (from, name, to) => {
    const { token } = (await to.request("POST", "/api/v1/tokens", { user: "peer", peer: true })).body;
    const peers = [{ name, url: to.url, token, users: ["peer", "helper"] }];
    from.configure({ node: { bind: new URL(from.url).host }, mesh: { peers } });
  };
  await link(near, "far", far);
  await link(far, "near", near);
  return { near, far };
}

const get = async (gateway, path) => (await gateway.request("GET", path)).body;
const running = async (gateway) => (await get(gateway, "/health")).turns.running;

async function begin(gateway, query, session) {
  await gateway.request("POST", "/api/v1/sessions/create", { session_id: session });
  const { body } = await gateway.request("POST", `/api/v1/sessions/${session}/turns`, { query });
  return `/api/v1/turns/${body.turn_id}`;
}

async function approvalAt(gateway) {
  await expect.poll(async () => (await get(gateway, "/api/v1/approvals")).approvals).toHaveLength(1);
  return (await get(gateway, "/api/v1/approvals")).approvals[0];
}

function remoteIdsAt(gateway) {
  const database = new Database(join(gateway.home, "trunkline.db"), { readonly: true });
  const ids = database.prepare("SELECT task ->> 'remoteId' FROM mesh_tasks").pluck().all();
  database.close();
  return ids;
}

async function serve(handler) {
  const server = createServer(handler);
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close());
  return `http://127.0.0.1:${server.address().port}`;
}

test("gateways delegate to each other, within the originator's rights and the hop limit", async () => {
  const { near, far } = await startPair();
  const loop = delegate(
    "far/main",
    delegate("near/main", delegate("far/main", delegate("near/main", "SAY[[fourth]]"))),
  );
  expect((await near.execute(loop)).response).toContain("between machines at most 3 times");
  expect([near.claudeLog("prompt").length, far.claudeLog("prompt").length]).toEqual([2, 2]);

  const asKid = { token: await near.tokenFor("kid") };
  expect((await near.execute(delegate("far/main", "hi"), "kid", asKid)).response).toContain('no peer "far"');
  expect((await near.request("POST", "/mesh/task", { peer: "far", message: "hi" }, asKid)).status).toBe(404);

  const told = await near.request("POST", "/mesh/task", { peer: "far", message: "My pelican is ill. SAY[[noted]]" });
  expect(told.body.tokensUsed).toBeGreaterThan(0);
  const asHelper = { token: await near.tokenFor("helper") };
  const searched = await near.execute('/mesh far CALL[[search_history {"words": "pelican"}]]', "helper", asHelper);
  expect(searched.response).toContain("Nothing was found");

  // This gateway is trusted there, but its helper is not trusted here.
  const untrusted = near.execute("/mesh far RUN[[touch marker]]", "helper", asHelper);
  const forOwner = await approvalAt(far);
  expect((await get(near, "/api/v1/approvals")).approvals).toEqual([]);
  await far.request("POST", `/api/v1/approvals/${forOwner.id}`, { decision: "deny" });
  expect((await untrusted).state).toBe("done");

  // Left to itself, the far agent would ask nobody.
  await near.execute("/mode ask");
  const asked = near.execute(delegate("far/main", "RUN[[touch marker]]"));
  const approval = await approvalAt(near);
  expect(approval).toMatchObject({ summary: "touch marker", tool: "Bash on far" });
  expect(existsSync(join(far.workspace(), "marker"))).toBe(false);
  await near.request("POST", `/api/v1/approvals/${approval.id}`, { decision: "allow" });
  await asked;
  expect(existsSync(join(far.workspace(), "marker"))).toBe(true);

  // The peer's own owner answers first.
  const overtaken = near.execute("/mesh far RUN[[touch marker; echo overtaken]]");
  await approvalAt(near);
  await far.request("POST", `/api/v1/approvals/${(await approvalAt(far)).id}`, { decision: "allow" });
  expect((await overtaken).response).toContain("overtaken");
  expect((await get(near, "/api/v1/approvals")).approvals).toEqual([]);

  const turn = await begin(near, delegate("far/main", "HANG[[]]"), "default");
  await expect.poll(() => running(far)).toBe(1);
  await near.request("POST", `${turn}/cancel`);
  await expect.poll(() => running(far)).toBe(0);

  writeFileSync(join(near.workspace(), "data.csv"), "sent");
  writeFileSync(join(far.workspace(), "data.csv"), "returned");
  const { body } = await near.request("POST", "/mesh/task", { peer: "FAR", message: "SAY[[See [it](data.csv).]]" });
  const [arrived] = /\/[\w/-]+-data\.csv/.exec(JSON.stringify(far.claudeLog("prompt")));
  expect(readFileSync(arrived, "utf8")).toBe("sent");
  expect(await get(near, /\/api\/v1\/files\/\w+/.exec(body.content)[0])).toBe("returned");
}, 120_000);

test("work waits for a sleeping peer, outlasts a restart of either side, and ends at its deadline", async () => {
  const { near, far } = await startPair();
  await far.stop();
  const turn = await begin(near, "/mesh far/main SAY[[awake]]", "default");
  await expect.poll(async () => (await get(near, "/mesh"))[0].tasks[0]?.state).toBe("waiting");
  expect((await near.execute("/mesh")).response).toMatch(/cannot be reached[\s\S]*waits .* more/);
  expect((await get(near, "/health")).mesh).toMatchObject([{ name: "far", healthy: false, waiting: 1 }]);
  await near.stop();
  await far.start();
  await near.start();
  await expect.poll(() => get(near, turn)).toMatchObject({ state: "done", response: "awake" });
  expect(far.claudeLog("prompt")).toHaveLength(1);

  await begin(near, delegate("far/main", "RUN[[echo >> runs; until [ -e go ]; do sleep 0.05; done ]]"), "default");
  const runs = join(far.workspace(), "runs");
  await expect.poll(() => existsSync(runs)).toBe(true);
  await near.kill();
  await near.start();
  const [adopted] = (await get(near, "/mesh"))[0].tasks;
  writeFileSync(join(far.workspace(), "go"), "");
  await expect.poll(() => get(near, `/api/v1/turns/${adopted.turn_id}`)).toMatchObject({ state: "done" });
  expect(readFileSync(runs, "utf8")).toBe("\n");

  const cut = near.execute("/mesh far RUN[[echo >> runs; until [ -e never ]; do sleep 0.05; done ]]");
  await expect.poll(() => readFileSync(runs, "utf8")).toBe("\n\n");
  await far.kill();
  await far.start();
  expect((await cut).error).toMatch(/far did not finish.*Interrupted/i);
  expect(readFileSync(runs, "utf8")).toBe("\n\n");

  // It had not acted, so the peer runs it again on waking, until the cancel arrives.
  const prompts = far.claudeLog("prompt").length;
  const unwanted = await begin(near, "/mesh far HANG[[]]", "default");
  await expect.poll(() => far.claudeLog("prompt")).toHaveLength(prompts + 1);
  await expect.poll(() => remoteIdsAt(near)).toEqual([expect.any(String)]);
  const [remoteId] = remoteIdsAt(near);
  await far.kill();
  await near.request("POST", `${unwanted}/cancel`);
  await Promise.all([near.stop(), far.start()]);
  expect((await get(far, `/api/v1/turns/${remoteId}`)).state).toMatch(/queued|running/);
  await near.start();
  await expect.poll(() => get(far, `/api/v1/turns/${remoteId}`)).toMatchObject({ state: "cancelled" });

  await far.stop();
  near.configure({ mesh: { ...near.config.mesh, waitSeconds: 0.1 } });
  const { stderr, code } = await near.cli("daemon", "send", "main", "hi", "--peer", "far");
  expect([stderr, code]).toEqual([expect.stringMatching(/The task waits[\s\S]*given up/), 1]);
}, 120_000);

test("mesh add checks the peer, keeps its token in .env, and sends it to no other origin", async () => {
  const far = await startGateway({ users: { laptop: {} } });
  const token = (await far.cli("user", "token", "laptop", "--peer")).stdout.trim();
  expect((await far.request("GET", "/agents", undefined, { token })).status).toBe(401);
  const near = prepareGateway();
  expect((await near.cli("mesh", "add", "far", far.url, "--token", "wrong")).stderr).toContain("refused the token");
  expect((await near.cli("mesh", "add", "far", far.url, "--token", token)).stdout).toContain("shares: main");
  expect(readFileSync(near.configPath, "utf8")).not.toContain(token);
  expect(readFileSync(join(near.home, ".env"), "utf8")).toBe(`MESH_FAR_TOKEN=${token}\n`);
  await near.start();
  expect((await near.cli("mesh", "list")).stdout).toMatch(/far .* up .* main/);
  expect((await near.cli("daemon", "send", "main", "SAY[[from afar]]", "--peer", "far")).stdout).toBe("from afar\n");
  await near.cli("mesh", "remove", "far");
  expect(await get(near, "/mesh")).toEqual([]);

  let leaks = 0;
  const elsewhere = await serve((_request, response) => response.end(String(++leaks)));
  const card = { supportedInterfaces: [{ url: elsewhere, protocolBinding: "JSONRPC", protocolVersion: "1.0" }] };
  const pointing = await serve((_request, response) => response.end(JSON.stringify(card)));
  const redirecting = await serve((_request, response) => response.writeHead(307, { location: elsewhere }).end());
  const peers = Object.entries({ pointing, redirecting }).map(([name, url]) => ({ name, url, token: "dummy-token" }));
  near.configure({ mesh: { peers } });
  const problems = (await get(near, "/mesh")).map(({ problem }) => problem);
  expect(problems).toEqual([expect.stringContaining("another origin"), expect.stringContaining("redirects")]);
  expect(leaks).toBe(0);
});
