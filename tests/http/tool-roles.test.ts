// Every tool of the gateway as each role, through the official MCP client and the credential of a running turn.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { expect, onTestFinished, test } from "vitest";
import { FakeGitLab } from "../support/fake-gitlab/index.ts";
import { startTelegramGateway, USERS } from "../support/telegram-gateway.ts";
import { as, getter, submit } from "./support.ts";

const READS_ONLY = { guest: /restricted to reading/ };
const NOT_THEIRS = /not its sender's own/;
const KEEPS = { ...READS_ONLY, peer: NOT_THEIRS, visitor: NOT_THEIRS };
const NO_JOBS = { ...KEEPS, peer: /another gateway/ };
const FROM_GITLAB = { all: /only in a turn that came from GitLab/ };

/**
 * For each tool, calls with what each caller is told. `all` stands for those not named. `peer` is another gateway, and
 * `visitor` an owner who writes into a member's session.
 */
const RULES = {
  send_file: [
    [{ path: "a.txt" }, { all: /^Shared/ }],
    [{ path: ".env" }, { all: /secrets/ }],
  ],
  send_message: [
    [
      { text: "hi", to: "telegram:-100" },
      { all: /^Sent/, guest: /only to its own chat/ },
    ],
    [
      { text: "hi", to: "telegram:4444" },
      { all: /may not write to/, guest: /only to its own chat/ },
    ],
  ],
  ask_user: [[{ question: "Tea?" }, { all: /^Gladly$/ }]],
  search_history: [[{ words: "pelican" }, { all: /^Nothing was found/, owner: /pelican/ }]],
  // A search that got through would leave this machine. The tool's own test has its rule.
  search_images: [[{ query: "" }, { all: /Too small/ }]],
  delegate: [
    [
      { agent: "vault", task: " " },
      { all: /no agent "vault"/, owner: /empty/, visitor: /empty/, ...READS_ONLY },
    ],
  ],
  background_task: [[{ task: " " }, { all: /empty/, ...READS_ONLY }]],
  recall: [[{ words: "pelican" }, { all: /^Nothing was found/, owner: /pelican/ }]],
  remember: [[{ text: "Likes tea" }, { all: /^Remembered/, ...KEEPS }]],
  board: [
    [{ list: "tasks" }, { all: /no open cards/, owner: /pelican/, ...READS_ONLY }],
    [
      { list: "reading", set: { title: "Tea" } },
      { all: /^Added/, ...KEEPS },
    ],
  ],
  schedule: [
    [{ action: "list" }, { all: /no jobs/, owner: /pelican/, ...NO_JOBS }],
    [
      { action: "pause", name: "pelican" },
      { all: /no job/, owner: /paused/, ...NO_JOBS },
    ],
  ],
  gitlab_diff: [[{}, FROM_GITLAB]],
  gitlab_file: [[{ path: "a" }, FROM_GITLAB]],
  gitlab_discussions: [[{}, FROM_GITLAB]],
  gitlab_job_log: [[{ job: 1 }, FROM_GITLAB]],
};

/** The client of the CLI that was given this word. */
async function connect(gateway, word) {
  const promptOf = () => gateway.claudeLog("prompt").find(({ prompt }) => prompt.includes(word));
  await expect.poll(promptOf).toBeDefined();
  const { url, headers } = gateway.claudeLog("spawn").find(({ pid }) => pid === promptOf().pid).mcpServers.trunkline;
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  onTestFinished(() => client.close());
  return client;
}

const call = async (client, name, input) => (await client.callTool({ name, arguments: input })).content[0].text;

test("every tool keeps its rule for every role, and for rights that change during a turn", async () => {
  const gitlab = await new FakeGitLab().start();
  onTestFinished(() => gitlab.close());
  const users = { ...USERS, trusted: { trusted: true }, laptop: { trusted: true } };
  const { gateway } = await startTelegramGateway({
    users,
    agents: { main: { deliver: "telegram:-100", maxConcurrent: 8 }, vault: {} },
  });
  gateway.configure({
    channels: {
      ...gateway.config.channels,
      gitlab: { host: gitlab.url, token: gitlab.token, webhookSecret: gitlab.secret },
    },
  });
  for (const name of ["a.txt", ".env"]) writeFileSync(join(gateway.workspace(), name), "text");
  const post = (path, body, who) => gateway.request("POST", `/api/v1/${path}`, body, who);
  await post("tasks", { title: "pelican" });
  await post("brain", { content: "pelican" });
  await post("scheduler/jobs", { name: "pelican", task: "Fish", schedule: "0 9 1 1 *" });
  await gateway.execute("pelican", "owner");
  const idle = await connect(gateway, "pelican");
  expect(await call(idle, "recall", { words: "pelican" })).toContain("only during a turn");

  const hang = (role) => `I am the ${role}. HANG[[]]`;
  await submit(gateway, "owner", hang("owner"));
  for (const role of ["guest", "member", "trusted"]) await submit(gateway, role, hang(role), await as(gateway, role));
  await post("sessions/create", { session_id: "visited" }, await as(gateway, "member"));
  await post("sessions/visited/turns", { query: hang("visitor") });
  const message = {
    messageId: "m",
    role: "user",
    kind: "message",
    parts: [{ kind: "text", text: hang("peer") }],
    metadata: { hops: 1 },
  };
  const rpc = {
    jsonrpc: "2.0",
    id: 1,
    method: "message/send",
    params: { message, configuration: { blocking: false } },
  };
  await gateway.request("POST", "/a2a", rpc, (await post("tokens", { user: "laptop", peer: true })).body);

  const clients = {};
  for (const role of ["guest", "member", "trusted", "peer", "visitor", "owner"]) {
    clients[role] = await connect(gateway, hang(role));
  }
  const { tools } = await clients.owner.listTools();
  expect(Object.keys(RULES).sort()).toEqual(tools.map(({ name }) => name).sort());

  async function answerQuestion() {
    const open = async () => (await getter(gateway)("/api/v1/approvals")).questions;
    await expect.poll(open).toHaveLength(1);
    await post(`questions/${(await open())[0].id}`, { answer: "Gladly" });
  }
  for (const [name, cases] of Object.entries(RULES)) {
    for (const [input, told] of cases) {
      for (const [role, client] of Object.entries(clients)) {
        const [text] = await Promise.all([call(client, name, input), name === "ask_user" && answerQuestion()]);
        expect.soft(text, `${name} ${JSON.stringify(input)} as ${role}`).toMatch(told[role] ?? told.all);
      }
    }
  }

  // The table has used two of the turn's thirty.
  const sent = await Promise.all(Array.from({ length: 40 }, () => call(clients.guest, "send_message", { text: "hi" })));
  expect(sent.filter((text) => text === "Sent.")).toHaveLength(28);
  expect(sent).toContain("One turn can send at most 30 messages.");
  expect(await call(clients.guest, "ask_user", { question: "?".repeat(1_000_000) })).toContain("10000 characters");

  const ask = () => call(clients.member, "ask_user", { question: "Tea?" });
  for (let count = 0; count < 50; count++) ask().catch(() => {});
  await expect.poll(async () => (await getter(gateway)("/api/v1/approvals")).questions).toHaveLength(50);
  for (const refused of [ask(), call(clients.member, "remember", { text: "Tea", everyone: true })]) {
    expect(await refused).toContain("50 requests of this turn already wait");
  }

  gateway.configure({ users: { ...users, trusted: { role: "guest" }, member: { blocked: true } } });
  expect(await call(clients.trusted, "remember", { text: "Late" })).toMatch(READS_ONLY.guest);
  expect(await call(clients.member, "recall", { words: "tea" })).toContain("no longer allowed");
});
