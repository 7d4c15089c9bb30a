// A built gateway, built workers and a real nats-server.
import { execFileSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { connect, nkeys } from "@nats-io/transport-node";
import { expect, it, onTestFinished } from "vitest";
import { findProcess } from "../../src/runtimes/process/table.ts";
import { prepareGateway } from "../support/gateway.ts";
import { startModelStub } from "../support/model-stub/index.ts";
import { busyRepository } from "../support/repository.ts";
import { TestBroker, TestWorker } from "../support/workers.ts";

const PATIENT = { timeout: 45_000 };
/** For tests that wait for a lease to run out. A shorter one can lapse by itself on a busy machine. */
const SHORT_LEASE = { leaseSeconds: 8 };
const SLOW_TEST_MS = 240_000;
const LONG_COMMAND = "RUN[[echo $$ >> pids; while true; do sleep 1; done]]";

async function setUp({ agent = {}, workers = {}, shared = {}, flags = [] } = {}) {
  const broker = await new TestBroker().start(...flags);
  onTestFinished(() => broker.remove());
  const common = { ...shared, workers: { url: broker.url, ...workers } };
  const agents = { main: { workers: true, mode: "yolo", maxConcurrent: 50, ...agent } };
  const gateway = await prepareGateway({ ...common, agents, limits: { concurrentTurns: 50 } }).start();
  const health = async () => (await gateway.request("GET", "/health")).body;
  const stateOf = async (id) => (await health()).workers?.find((worker) => worker.id === id)?.state;

  async function addWorker(id, own = {}, state = "ready") {
    const worker = new TestWorker({ ...common, node: { id }, ...own });
    onTestFinished(() => worker.remove());
    await worker.start();
    await expect.poll(() => stateOf(id), PATIENT).toBe(state);
    return worker;
  }
  function linesOf(name) {
    const path = join(gateway.workspace(), name);
    return existsSync(path) ? readFileSync(path, "utf8").split("\n").filter(Boolean) : [];
  }
  async function startLongCommand(session) {
    const before = linesOf("pids").length;
    const reply = gateway.execute(LONG_COMMAND, session).catch(() => undefined);
    await expect.poll(() => linesOf("pids"), PATIENT).toHaveLength(before + 1);
    return { reply, pid: Number(linesOf("pids").at(-1)) };
  }
  return { broker, gateway, health, stateOf, addWorker, linesOf, startLongCommand };
}

it("loses nothing and runs nothing twice when one of three workers and then the broker are killed", {
  timeout: SLOW_TEST_MS,
}, async () => {
  const stub = await startModelStub();
  onTestFinished(() => stub.close());
  const providers = { stub: { api: "anthropic", baseUrl: `${stub.url}/v1`, apiKey: "dummy" } };
  const agent = { runtime: "api", provider: "stub", model: "stub-model" };
  const { broker, gateway, health, addWorker, linesOf } = await setUp({ agent, shared: { providers } });
  const [victim] = await Promise.all(["a", "b", "c"].map((id) => addWorker(id)));

  const results = [];
  let isOver = false;
  async function converse(session, usesTools) {
    await gateway.execute(`The word is word-of-${session}. SAY[[noted]]`, session);
    for (let round = 0; !isOver; round++) {
      const mark = `${session}-${round}`;
      const prompt = usesTools
        ? `RUN[[echo ${mark} >> ran; sleep 0.2; echo ${mark}]]`
        : `SLOW[[40]] SAY[[a b c d ${mark}]]`;
      results.push({ mark, usesTools, reply: await gateway.execute(prompt, session) });
    }
    return (await gateway.execute(`RECALL[[word-of-${session}]]`, session)).response;
  }
  const load = Promise.all(Array.from({ length: 12 }, (_, index) => converse(`s${index}`, index % 4 === 0)));
  async function someMoreTurns() {
    const wanted = results.length + 24;
    await expect.poll(() => results.length, PATIENT).toBeGreaterThan(wanted);
  }

  await someMoreTurns();
  expect((await health()).workers.map(({ load }) => load.connections > 0)).toEqual([true, true, true]);
  await victim.kill();
  await expect.poll(async () => (await health()).workers.length, PATIENT).toBe(2);
  await someMoreTurns();
  const afterTheKill = results.length;
  await broker.stop();
  await broker.start();
  await someMoreTurns();
  isOver = true;
  expect(await load).toEqual(Array(12).fill("REMEMBERED"));

  const ran = linesOf("ran");
  expect(ran).toEqual([...new Set(ran)]);
  for (const [index, { mark, usesTools, reply }] of results.entries()) {
    if (usesTools && index < afterTheKill && reply.state === "interrupted") continue;
    expect(reply).toMatchObject({
      state: "done",
      response: usesTools ? expect.stringContaining(mark) : `a b c d ${mark}`,
    });
    if (usesTools) expect(ran).toContain(mark);
  }
});

it("sticks to a worker, moves a turn that had not acted, and reports one that had", {
  timeout: SLOW_TEST_MS,
}, async () => {
  const { gateway, addWorker, linesOf, startLongCommand } = await setUp({ workers: SHORT_LEASE });
  const first = await addWorker("first");
  await gateway.execute("The word is quokka. SAY[[noted]]", "talk");
  const acting = await startLongCommand("work");
  const second = await addWorker("second");
  await first.kill();

  // Until the lease runs out, this goes to the dead worker.
  expect((await gateway.execute("SAY[[moved]]", "talk")).response).toBe("moved");
  expect((await gateway.execute("RECALL[[quokka]]", "talk")).response).toBe("REMEMBERED");
  expect(second.claudeLog("prompt")).toHaveLength(2);
  expect(await acting.reply).toMatchObject({
    state: "interrupted",
    error: { message: expect.stringContaining("/continue") },
  });
  expect(linesOf("pids")).toHaveLength(1);
  expect(gateway.claudeLog("spawn")).toEqual([]);
  await first.start();
  expect(findProcess(acting.pid)).toBeUndefined();
});

it("ends a worker's processes when the gateway restarts, and when the lease is lost", {
  timeout: SLOW_TEST_MS,
}, async () => {
  const { broker, gateway, stateOf, addWorker, linesOf, startLongCommand } = await setUp({ workers: SHORT_LEASE });
  await addWorker("only");
  const before = await startLongCommand("one");
  await gateway.kill();
  await gateway.start();
  await expect.poll(() => stateOf("only"), PATIENT).toBe("ready");
  expect(findProcess(before.pid)).toBeUndefined();

  const during = await startLongCommand("two");
  await broker.stop();
  await expect.poll(() => findProcess(during.pid), PATIENT).toBeUndefined();
  expect((await during.reply).state).toBe("interrupted");
  await broker.start();
  expect((await gateway.execute("SAY[[back]]", "two")).response).toBe("back");
  expect(linesOf("pids")).toHaveLength(2);
});

it("drains: the running turn finishes, and the next one goes elsewhere", { timeout: SLOW_TEST_MS }, async () => {
  const { gateway, stateOf, addWorker, linesOf } = await setUp();
  const leaving = await addWorker("leaving");
  const reply = gateway.execute("RUN[[echo on > began; until [ -e go ]; do sleep 0.1; done; echo quokka]]");
  await expect.poll(() => linesOf("began"), PATIENT).toHaveLength(1);
  // One for the turn, the gateway's next spare, and the worker's own.
  await expect.poll(() => leaving.claudeLog("spawn").length, PATIENT).toBeGreaterThanOrEqual(3);
  await addWorker("staying");
  const stopped = leaving.stop();
  await expect.poll(() => stateOf("leaving"), PATIENT).toBe("draining");
  writeFileSync(join(gateway.workspace(), "go"), "");
  expect((await reply).response).toContain("quokka");
  await stopped;
  expect(leaving.process.exitCode).toBe(0);
  expect((await gateway.execute("RECALL[[quokka]]")).response).toBe("REMEMBERED");
});

it("brings attachments and the gateway's tools to a worker, and none of the gateway's secrets", {
  timeout: SLOW_TEST_MS,
}, async () => {
  const agent = {
    mode: "restricted",
    env: { SERVICE_TOKEN: "the-gateways-own" },
    runtime: "gemini",
    fallback: ["claude"],
  };
  const { broker, gateway, health, addWorker } = await setUp({ agent });
  const tap = await connect({ servers: broker.url });
  onTestFinished(() => tap.close());
  let overheard = "";
  tap.subscribe("trunkline.>", { callback: (_error, message) => (overheard += message.string()) });

  await addWorker("bare", {}, "refused");
  expect((await health()).problems).toEqual([
    expect.stringMatching(/^Worker bare: Add agents\.main\.env\.SERVICE_TOKEN/),
  ]);
  const runtimes = { gemini: { command: "not-installed" } };
  const worker = await addWorker("fit", { runtimes, agents: { main: { env: { SERVICE_TOKEN: "the-workers-own" } } } });
  expect(readdirSync(gateway.workspace()).filter((name) => name.includes("probe"))).toEqual([]);

  await gateway.request("POST", "/api/v1/sessions/create", { session_id: "default" });
  const content = `platypus\n${"0123456789\n".repeat(110_000)}`;
  const { id } = (await gateway.request("POST", "/api/v1/sessions/default/files?name=notes.txt", content)).body;
  const sent = await gateway.request("POST", "/api/v1/sessions/default/execute", {
    query: "SAY[[got it]]",
    attachments: [id],
  });
  expect(sent.body).toMatchObject({ response: "got it", runtime: "claude" });
  const [, copy] = /bytes, at (\S+notes\.txt)/.exec(JSON.stringify(worker.claudeLog("prompt")));
  expect(copy.startsWith(worker.home)).toBe(true);
  expect(readFileSync(copy, "utf8") === content).toBe(true);
  expect((await gateway.execute(`CALL[[Read {"file_path": "${copy}"}]]`)).response).toContain("platypus");
  expect((await gateway.execute(`CALL[[Read {"file_path": "${worker.configPath}"}]]`)).response).toContain(
    "Restricted",
  );
  expect((await gateway.execute('CALL[[search_history {"words": "got"}]]')).response).toContain("got it");

  expect(worker.claudeLog("spawn")[0].env.SERVICE_TOKEN).toBe("the-workers-own");
  expect(overheard).toContain("got it");
  expect(overheard).not.toMatch(/the-gateways-own|the-workers-own|dummy-owner-token/);
});

it("signs in over TLS, and says what is wrong with a bad password", { timeout: SLOW_TEST_MS }, async () => {
  const { root } = prepareGateway();
  const [keyFile, caFile] = [join(root, "key.pem"), join(root, "cert.pem")];
  const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost,IP:127.0.0.1"];
  execFileSync(
    "openssl",
    ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-keyout", keyFile, "-out", caFile, ...subject],
    { stdio: "ignore" },
  );
  const workers = { user: "fleet", password: "a-long-password", tls: { caFile } };
  const flags = ["--tls", "--tlscert", caFile, "--tlskey", keyFile, "--user", workers.user, "--pass", workers.password];
  const { gateway, health, addWorker } = await setUp({ workers, flags });
  await addWorker("secure");
  expect((await gateway.execute("SAY[[hello]]")).response).toBe("hello");

  gateway.configure({ workers: { ...gateway.config.workers, password: "the-wrong-one" } });
  await expect
    .poll(async () => (await health()).problems.join(), PATIENT)
    .toMatch(/Cannot use the broker.*Authorization/);
});

/** A NATS claim about a key, as `nsc` would issue it. */
function issue(issuer, subject, type, fields = {}) {
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const ids = { jti: type, iat: 1, name: type, iss: issuer.getPublicKey(), sub: subject.getPublicKey() };
  const body = `${encode({ typ: "JWT", alg: "ed25519-nkey" })}.${encode({ ...ids, nats: { type, version: 2, ...fields } })}`;
  return `${body}.${Buffer.from(issuer.sign(Buffer.from(body))).toString("base64url")}`;
}

it("signs in with a .creds file, however its lines end, and says what is wrong with a bad one", {
  timeout: SLOW_TEST_MS,
}, async () => {
  const { root } = prepareGateway();
  const [operator, user] = [nkeys.createOperator(), nkeys.createUser()];
  const [system, account] = [nkeys.createAccount(), nkeys.createAccount()];
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const limits = { ...unlimited, conn: -1, wildcards: true, disk_storage: -1, streams: -1, consumer: -1 };
  const settings = {
    operator: issue(operator, operator, "operator"),
    system_account: system.getPublicKey(),
    resolver: "MEMORY",
    resolver_preload: {
      [system.getPublicKey()]: issue(operator, system, "account"),
      [account.getPublicKey()]: issue(operator, account, "account", { limits }),
    },
  };
  const block = (name, text) => `-----BEGIN ${name}-----\r\n${text}\r\n------END ${name}------`;
  const jwt = block("NATS USER JWT", issue(account, user, "user", unlimited));
  const creds = (keys) => `\uFEFF${jwt}\r\n\r\n${block("USER NKEY SEED", Buffer.from(keys.getSeed()))}`;
  const files = {
    "nats.conf": JSON.stringify(settings, null, 2),
    good: creds(user),
    wrong: creds(nkeys.createUser()),
    jwt,
  };
  for (const [name, text] of Object.entries(files)) writeFileSync(join(root, name), text);
  const workers = { credsFile: join(root, "good") };
  const { gateway, health, addWorker } = await setUp({ workers, flags: ["-c", join(root, "nats.conf")] });
  await addWorker("known");
  expect((await gateway.execute("SAY[[hello]]")).response).toBe("hello");

  const problems = { wrong: /Authorization/, jwt: /unable to parse credentials/, absent: /ENOENT/ };
  for (const [name, problem] of Object.entries(problems)) {
    gateway.configure({ workers: { ...gateway.config.workers, credsFile: join(root, name) } });
    await expect.poll(async () => (await health()).problems.join(), PATIENT).toMatch(problem);
  }
});

it("offers a CLI that only a worker has, and withdraws a dead worker's approval", {
  timeout: SLOW_TEST_MS,
}, async () => {
  const { gateway, addWorker, linesOf } = await setUp({ agent: { mode: "ask" }, workers: SHORT_LEASE });
  gateway.configure({ runtimes: { claude: { command: "not-installed" } } });
  const get = async (path) => (await gateway.request("GET", `/api/v1/${path}`)).body;
  const claude = async () => (await get("runtimes")).runtimes.find(({ id }) => id === "claude");
  expect((await claude()).problem).toContain("No worker has");
  const first = await addWorker("first");
  expect((await claude()).problem).toBeUndefined();
  expect((await gateway.execute("/runtime list")).response).toMatch(/`claude` \(current\): Claude Code$/m);

  const open = async () => (await get("approvals")).approvals.map(({ id }) => id);
  const reply = gateway.execute("RUN[[echo once >> ran]]");
  await expect.poll(open, PATIENT).toHaveLength(1);
  const [stale] = await open();
  await addWorker("second");
  await first.kill();
  await expect.poll(open, PATIENT).toEqual([expect.not.stringMatching(stale)]);
  const allow = (id) => gateway.request("POST", `/api/v1/approvals/${id}`, { decision: "allow" });
  expect((await allow(stale)).status).toBe(409);
  await allow((await open())[0]);
  expect([(await reply).state, linesOf("ran")]).toEqual(["done", ["once"]]);
});

it("keeps a sandboxed agent in a sandbox on the worker", { timeout: SLOW_TEST_MS }, async () => {
  const stub = await startModelStub();
  onTestFinished(() => stub.close());
  const providers = { stub: { api: "anthropic", baseUrl: `${stub.url}/v1`, apiKey: "dummy" } };
  const agent = { runtime: "api", provider: "stub", model: "stub-model", sandbox: true };
  const { gateway, addWorker, linesOf } = await setUp({ agent, shared: { providers } });
  const worker = await addWorker("confined");
  // Outside /tmp and the home, which a worker hides by itself.
  const neighbour = mkdtempSync("/var/tmp/trunkline-");
  onTestFinished(() => rmSync(neighbour, { recursive: true }));
  writeFileSync(join(neighbour, "diary"), "heron");
  gateway.configure({ agents: { ...gateway.config.agents, local: { workspace: neighbour } } });
  const { response } = await gateway.execute(`RUN[[echo inside > made; cat ${worker.configPath} ${neighbour}/diary]]`);
  expect(response).not.toContain("heron");
  expect(linesOf("made")).toEqual(["inside"]);
  expect(response).toContain("No such file");

  const repo = busyRepository(gateway.workspace());
  await gateway.execute("/worktree away");
  await gateway.execute("RUN[[touch new; git add new; git commit -qm Away]]");
  expect(repo.git("log", "-1", "--format=%s", "trunkline/away")).toBe("Away");
});
